/* A .tpr file stands alone, and gives the events that live JSON does. */
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tour.h"

static struct trace *convert(const char *path)
{
	process_expect(CLI("convert", path, "-o", "converted.json"), 0);
	return trace_load("converted.json");
}

LANE_TEST(capture, converts_to_the_very_events_of_live_json)
{
	const char *program = FIXTURE("kinds.c", lane);
	struct trace *live = RECORD("-o", "t.tpr", "--", program);
	struct trace *converted = convert("t.tpr");

	cr_assert_gt(trace_count(live, NULL, NULL), 40);
	assert_text(json_show(converted->events), json_show(live->events));
	assert_totals(converted, live->hits, 0);
}

LANE_TEST(capture, needs_neither_privileges_nor_the_program)
{
	const char *program = FIXTURE("tour.c tour_values.c", lane);

	process_expect(CLI("record", "-o", "t.tpr", "--", program), 0);
	cr_assert(!unlink(program) && !chmod("t.tpr", 0644));
	process_expect(CLI_AS_NOBODY("", "convert", "t.tpr", "-o", "converted.json"), 0);
	assert_tour(trace_load("converted.json"));
}

LANE_TEST(capture, a_cut_file_gives_what_came_before_the_cut_and_a_warning)
{
	const char *program = FIXTURE("puppet.c", lane);
	size_t size, kept = 0;
	cpu_set_t one = { 0 };

	/* On one CPU the thread uses one ring, so the file has its events in their order. */
	CPU_SET(sched_getcpu(), &one);
	cr_assert_eq(sched_setaffinity(0, sizeof(one), &one), 0);
	process_expect(CLI("record", "-c", "app", "-o", "t.tpr", "--", program, "tick 12000"), 0);
	const char *whole = file_read("t.tpr", &size);
	const size_t cuts[] = { size / 2, size * 3 / 4, size - 1 };

	for (size_t i = 0; i < 3; i++) {
		file_write("cut.tpr", whole, cuts[i]);
		assert_contains(
			process_expect(CLI("convert", "cut.tpr", "-o", "t.json"), 0)->err.text,
			"cut.tpr");
		const json_t *ticks = trace_select(trace_load("t.json"), "I", "tick");

		cr_assert_gt(json_array_size(ticks), kept);
		kept = json_array_size(ticks);
		assert_sequence(ticks, 0, kept);
	}
	cr_assert_eq(kept, 12000);
}

TEST(capture, an_event_of_two_integers_takes_at_most_24_bytes)
{
	const char *program = FIXTURE("pairs.c", BUFFERED);
	struct process *recorder = CLI("record", "-o", "t.tpr", "--", program);
	struct stat file;

	assert_contains(process_expect(recorder, 0)->err.text, "t.tpr: 100000 events, 0 lost");
	cr_assert_eq(stat("t.tpr", &file), 0);
	cr_assert_leq(file.st_size, 24L * 100000);
}
