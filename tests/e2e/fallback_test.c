/* The ways of older kernels and clocks give the same trace. TRACEPROBE_AVOID chooses them here. */
#include "tour.h"

static void avoid(const char *features)
{
	cr_assert_eq(setenv("TRACEPROBE_AVOID", features, 1), 0);
}

LANE_TEST(fallback, the_short_nop_and_clock_gettime_change_no_event)
{
	avoid("nop10,cycles");
	assert_tour(RECORD("--", FIXTURE("tour.c tour_values.c", lane)));
}

/* One test for both lanes, because sessions that use perf events hold each other up. */
TEST(fallback, perf_events_see_every_thread_and_the_file_is_complete_before_they_are_removed)
{
	const char *buffered = FIXTURE("puppet.c", BUFFERED, .name = "buffered");
	const char *direct = FIXTURE("puppet.c", DIRECT);
	struct process *targets[] = { puppet_start(direct), puppet_start(buffered) };
	struct process *stranger = puppet_start(direct);

	require_bpf();
	avoid("multi");
	struct process *recorder =
		RECORD_START("-o", "t.json", "-p", format("%s,%s", targets[0]->id, targets[1]->id));

	assert_text(process_ask(stranger, "enabled"), "0");
	process_ask(stranger, "tick 5");
	for (size_t i = 0; i < 2; i++) {
		process_ask(targets[i], "threads 2 10");
		process_ask(targets[i], "span 5");
	}
	process_signal(recorder, SIGINT);
	process_await_error(recorder, "to detach from");
	process_signal(recorder, SIGKILL);
	assert_totals(trace_load("t.json"), 2L * (20 + 10), 0);
}
