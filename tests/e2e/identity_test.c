/* An event belongs to the thread that fired it, whoever shares or inherits its memory. */
#include "harness.h"

static struct trace *record_own_events(enum lane lane, const char *way, int rounds, int each)
{
	struct trace *trace = RECORD("--", FIXTURE("identity.c", lane), way, format("%d", rounds));
	const json_t *events = trace_select(trace, NULL, NULL);

	assert_count(events, (size_t)rounds * (size_t)each);
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);

		if (event_int(event, "tid") != event_arg_int(event, "tid"))
			cr_assert_fail("under another thread: %s", json_show(event));
	}
	return trace;
}

LANE_TEST(identity, a_parent_that_fires_around_posix_spawn_keeps_its_events)
{
	struct trace *trace = record_own_events(lane, "spawn", test_rounds(10), 5000);
	const json_t *events = trace_select(trace, NULL, NULL);

	assert_count(events_with(events, "pid", event_int(json_array_get(events, 0), "tid")),
		     json_array_size(events));
}

LANE_TEST(identity, short_threads_that_reuse_batches_keep_their_events)
{
	record_own_events(lane, "threads", test_rounds(1500), 8 * 2);
}

static void assert_exec_from_a_thread_is_followed(struct process *driver, struct process *recorder)
{
	process_ask(driver, "delegate");
	process_ask(driver, "tick 3");
	assert_text(process_ask(driver, "exec"), "ready");
	process_ask(driver, "tick 10");
	process_finish(driver);
	struct trace *trace = record_finish(recorder, "t.json");

	assert_count(trace_select(trace, NULL, NULL), 13);
	assert_totals(trace, 13, 0);
}

LANE_TEST(identity, a_running_process_stays_traced_when_another_thread_than_main_execs)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));

	assert_exec_from_a_thread_is_followed(
		target, RECORD_START("-c", "app", "-p", target->id, "-o", "t.json"));
}

LANE_TEST(identity, so_does_a_command_whose_children_are_not_followed)
{
	struct process *recorder = RECORD_START("--no-follow", "-c", "app", "-o", "t.json", "--",
						FIXTURE("puppet.c", lane));

	process_read_line(recorder);
	assert_exec_from_a_thread_is_followed(recorder, recorder);
}
