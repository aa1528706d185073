/* Far more threads, sites and open spans than real use has. */
#include <sys/resource.h>

#include "harness.h"

LANE_TEST(limits, a_thousand_threads_at_once)
{
	struct trace *trace =
		RECORD("-c", "app", "--", FIXTURE("puppet.c", lane), "threads 1000 5");

	assert_count(trace_select(trace, "I", "tick"), 5000);
	cr_assert_geq(trace_count(trace, "M", "thread_name"), 1000);
	assert_totals(trace, 5000, 0);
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

	const char *said = process_expect(recorder, 0)->err.text;
	char *rest;

	assert_contains(said, "wrote t.json: ");
	long hits = strtol(strstr(said, "wrote t.json: ") + strlen("wrote t.json: "), &rest, 10);

	cr_assert_eq(hits + strtol(rest + strlen(" events, "), NULL, 10), rounds * each + 1, "%s",
		     said);
}
