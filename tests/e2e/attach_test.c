/* Recording a process that is already running. */
#include "harness.h"

LANE_TEST(attach, only_what_fires_while_recording_is_kept)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));

	process_ask(target, "tick 3");
	struct process *recorder = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");

	process_ask(target, "tick 5");
	process_ask(target, "other 5");
	struct trace *trace = record_stop(recorder, "t.json");

	assert_sequence(events_with(trace_select(trace, "I", "tick"), "pid", target->pid), 3, 5);
	assert_totals(trace, 5, 0);
	process_expect(process_finish(target), 0);
}
