/* Far more threads, sites and open spans than real use has, and what comes past the limits. */
#include <elf.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness.h"

LANE_TEST(limits, a_thousand_threads_at_once)
{
	const size_t threads = (size_t)test_rounds(1000);
	struct trace *trace = RECORD("-c", "app", "--", FIXTURE("puppet.c", lane),
				     format("threads %zu 5", threads));

	assert_count(trace_select(trace, "I", "tick"), 5 * threads);
	cr_assert_geq(trace_count(trace, "M", "thread_name"), threads);
	assert_totals(trace, 5 * (int64_t)threads, 0);
}

LANE_TEST(limits, twenty_thousand_sites_with_1024_descriptors)
{
	const char *object = FIXTURE("many_sites.c", lane, .name = "many.o", .flags = "-O0 -c");
	const char *program = FIXTURE("puppet.c", lane, .library = object, .repeats = 199);

	require_fast_detach();
	cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1024, 1024 }), 0);
	assert_sequence(trace_select(RECORD("-c", "many", "--", program, "tick 1"), NULL, NULL), 0,
			20000);
}

LANE_TEST(limits, spans_that_never_end_take_bounded_memory_and_are_all_counted)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder =
		RECORD_START("-c", "manual,app", "-p", target->id, "-o", "t.json");
	const int rounds = test_rounds(10), each = 50000;
	long before = process_memory(recorder, "RssAnon");

	for (int i = 0; i < rounds; i++)
		process_ask(target, format("begin %d", each));
	process_ask(target, "tick 1");
	record_await_events("t.json", "tick", 1);
	assert_growth(recorder, before, 32L * 1024);
	process_finish(target);

	struct totals totals = record_totals(process_expect(recorder, 0), "t.json");

	cr_assert_eq(totals.hits + totals.lost, rounds * each + 1);
}

/* The trace is searched as text, because parsing one of this size takes seconds. */
LANE_TEST(limits, past_65536_open_async_spans_the_oldest_are_cut_and_marked)
{
	const int spans = 65536 + 3;
	struct process *recorder = CLI("record", "-o", "t.json", "--", FIXTURE("overlap.c", lane),
				       format("%d", spans));
	struct totals totals = record_totals(process_expect(recorder, 0), "t.json");
	const char *text = file_read("t.json", NULL);

	cr_assert(totals.hits == 2L * spans && !totals.lost, "%s", recorder->err.text);
	cr_assert_eq(text_count(text, "\"ph\":\"b\""), (size_t)spans);
	cr_assert_eq(text_count(text, "\"ph\":\"e\""), (size_t)spans);
	cr_assert_eq(text_count(text, "\"unfinished\":true"), 3);
	cr_assert_eq(text_count(text, "\"ended\":"), 65536);
	cr_assert_null(strstr(text, "\"ended\":2}"));
	assert_contains(text, "\"ended\":3}");
}

LANE_TEST(limits, a_file_may_have_any_size)
{
	const char *program = FIXTURE("puppet.c", lane);

	cr_assert_eq(truncate(program, (off_t)1 << 40), 0);
	assert_sequence(trace_select(RECORD("-c", "app", "--", program, "tick 5"), NULL, NULL), 0,
			5);
}

/* Moves the probe notes to the file's end, where they stand `copies` times and then a hole. */
static void notes_swell(const char *path, size_t copies, size_t hole)
{
	size_t size;
	char *image = file_read(path, &size);
	const Elf64_Ehdr *header = (void *)image;
	Elf64_Shdr *notes = (void *)(image + header->e_shoff), before;
	const char *names = image + notes[header->e_shstrndx].sh_offset;
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	while (strcmp(names + notes->sh_name, ".note.traceprobe") != 0)
		notes++;
	before = *notes;
	notes->sh_offset = size;
	notes->sh_size = copies * before.sh_size + hole;
	cr_assert_eq(write(fd, image, size), (ssize_t)size);
	while (copies--)
		if (write(fd, image + before.sh_offset, before.sh_size) < 0)
			cr_assert_fail("cannot write %s", path);
	cr_assert(!ftruncate(fd, (off_t)(size + notes->sh_size)) && !close(fd));
}

TEST(limits, notes_of_over_512_mib_are_refused_and_their_program_runs_untraced)
{
	const char *program = FIXTURE("puppet.c", DIRECT);

	notes_swell(program, 1, 512 << 20);
	assert_refused(CLI("list", program), 1, "over 512 MiB of probe notes");
	struct process *recorder = CLI("record", "-o", "t.json", "--", program, "tick 1", "exit 7");

	assert_contains(process_expect(recorder, 7)->err.text, "probe notes");
	assert_totals(trace_load("t.json"), 0, 0);
}

TEST(limits, a_file_of_over_200000_sites_is_refused)
{
	const char *object = FIXTURE("many_sites.c", DIRECT, .name = "many.o", .flags = "-O0 -c");
	const char *program = FIXTURE("puppet.c", DIRECT, .library = object);

	notes_swell(program, 2000, 0);
	assert_refused(CLI("list", program), 1, "more than 200000 probe sites");
}
