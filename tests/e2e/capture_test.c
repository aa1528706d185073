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

	use_one_cpu();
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

/* Four spans, on two CPUs in turn. Either ring alone has one's begin and then a later one's end. */
static void record_spans_that_change_cpu(enum lane lane, int turn_ticks)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder;

	require_bpf();
	recorder = RECORD_START("-p", target->id, "-o", "t.tpr");
	process_freeze(recorder);
	for (int turn = 0; turn <= 4; turn++) {
		cpu_set_t one = { 0 };

		CPU_SET(turn % 2, &one);
		if (sched_setaffinity(target->pid, sizeof(one), &one) < 0)
			test_skip("needs CPUs 0 and 1");
		if (turn > 0)
			process_ask(target, "end");
		if (turn < 4)
			process_ask(target, "begin");
		process_ask(target, format("tick %d", turn_ticks));
	}
	process_signal(recorder, SIGCONT);
	process_signal(recorder, SIGINT);
	process_expect(recorder, 0);
}

/* The number of the first tick after that time, or -1. */
static int64_t tick_after(const json_t *ticks, int64_t time)
{
	const json_t *tick;
	size_t i;

	json_array_foreach(ticks, i, tick)
		if (event_start(tick) > time)
			return event_arg_int(tick, "i");
	return -1;
}

/* Each span that is not marked ends one turn after it began. Gives the number of marked ones. */
static size_t assert_spans_last_a_turn(const struct trace *trace, int turn_ticks)
{
	const json_t *ticks = trace_select(trace, "I", "tick"), *span;
	const json_t *spans = trace_select(trace, "X", "held");
	size_t marked = 0, i;

	json_array_foreach(spans, i, span) {
		int64_t next = tick_after(ticks, event_end(span));

		if (event_unfinished(span))
			marked++;
		else if (next >= 0)
			cr_assert_eq(next - tick_after(ticks, event_start(span)), turn_ticks,
				     "%s has another's end", json_show(span));
	}
	return marked;
}

LANE_TEST(capture, a_cut_joins_no_begin_to_the_end_of_another_span)
{
	const int turn_ticks = lane == DIRECT ? 1000 : 6000; /* more than a batch holds */
	size_t size;

	record_spans_that_change_cpu(lane, turn_ticks);
	const struct trace *trace = convert("t.tpr");
	const char *whole = file_read("t.tpr", &size);

	cr_assert_eq(trace_count(trace, "X", "held"), 4);
	cr_assert_eq(assert_spans_last_a_turn(trace, turn_ticks), 0);
	for (size_t part = 2; part < 7; part++) {
		file_write("cut.tpr", whole, size * part / 8);
		assert_spans_last_a_turn(convert("cut.tpr"), turn_ticks);
	}
}

TEST(capture, a_cut_file_does_not_pass_for_whole)
{
	size_t size;
	const char *whole = file_read(source_path("tests/fixtures/version2/raw.tpr"), &size);

	file_write("cut.tpr", whole, size - 1);
	cr_assert_eq(event_int(convert("cut.tpr")->metadata, "uncertain_gaps"), 1);
	assert_contains(CLI("report", "cut.tpr", "--fail-if", "*: max > 100s")->err.text,
			"may be missing");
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
