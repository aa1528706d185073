/* The last events arrive, however the target or the recording ends. */
#include <sys/utsname.h>
#include <unistd.h>

#include "harness.h"

struct scene {
	struct process *target, *recorder;
};

/* Leaves events behind in the main thread, inside an open span, and in two idle threads. */
static struct scene fire_tails(enum lane lane)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder =
		RECORD_START("-c", "app,manual", "-p", target->id, "-o", "t.json");

	process_ask(target, "begin");
	process_ask(target, "park 2 10");
	return (struct scene){ target, recorder };
}

static struct trace *assert_tails(struct scene scene)
{
	struct trace *trace = record_finish(scene.recorder, "t.json");
	const json_t *ticks = trace_select(trace, "I", "tick");

	assert_sequence(events_with(ticks, "tid", scene.target->pid), 0, 7);
	assert_count(ticks, 27);
	assert_args(trace_only(trace, "X", "held"), "{'unfinished':true}");
	assert_totals(trace, 28, 0);
	return trace;
}

/* Both lines go in one write, which leaves no time for a periodic collection between them. */
static struct trace *end_target(enum lane lane, const char *command, int status)
{
	struct scene scene = fire_tails(lane);

	process_send(scene.target, format("tick 7\n%s", command));
	process_expect(process_finish(scene.target), status);
	return assert_tails(scene);
}

static void end_recording(enum lane lane, int signal)
{
	struct scene scene = fire_tails(lane);

	process_ask(scene.target, "tick 7");
	process_signal(scene.recorder, signal);
	assert_tails(scene);
	assert_text(process_ask(scene.target, "pid"), scene.target->id);
}

static void assert_crashed(const struct trace *trace, int signal)
{
	cr_assert_eq(event_arg_int(trace_only(trace, "I", "crashed"), "signal"), signal);
}

LANE_TEST(tail, arrives_at_exit)
{
	assert_count(trace_select(end_target(lane, "exit 3", 3), "I", "crashed"), 0);
}

LANE_TEST(tail, arrives_at_an_exit_that_runs_no_handlers)
{
	end_target(lane, "_exit 4", 4);
}

LANE_TEST(tail, arrives_at_exec)
{
	end_target(lane, "exec", 0);
}

LANE_TEST(tail, arrives_at_a_segmentation_fault)
{
	assert_crashed(end_target(lane, "segv", 128 + SIGSEGV), SIGSEGV);
}

LANE_TEST(tail, arrives_at_abort)
{
	assert_crashed(end_target(lane, format("raise %d", SIGABRT), 128 + SIGABRT), SIGABRT);
}

/* By version, so that a fault in the product's own probing cannot excuse it. */
static bool exit_hook_sees_memory(void)
{
	struct utsname system;

	return !uname(&system) && strverscmp(system.release, "6.16") >= 0;
}

LANE_TEST(tail, arrives_at_sigkill_or_on_an_old_kernel_is_said_to_be_missing)
{
	struct scene scene = fire_tails(lane);

	process_ask(scene.target, "tick 7");
	process_signal(scene.target, SIGKILL);
	struct trace *trace = record_finish(scene.recorder, "t.json");

	assert_crashed(trace, SIGKILL);
	if (lane == DIRECT || uses_agent() || exit_hook_sees_memory() ||
	    !trace_count(trace, "I", "tail may be missing"))
		assert_tails(scene);
}

LANE_TEST(tail, arrives_at_ctrl_c)
{
	end_recording(lane, SIGINT);
}

LANE_TEST(tail, arrives_at_sigterm)
{
	end_recording(lane, SIGTERM);
}

LANE_TEST(tail, of_a_quiet_thread_arrives_once_while_recording_goes_on)
{
	struct scene scene = fire_tails(lane);

	process_ask(scene.target, "tick 3");
	record_await_events("t.json", "tick", 23);
	process_ask(scene.target, "tick 4");
	record_await_events("t.json", "tick", 27);
	process_signal(scene.recorder, SIGINT);
	assert_tails(scene);
}

LANE_TEST(tail, arrives_when_a_signal_is_passed_on_to_the_command)
{
	const char *program = FIXTURE("puppet.c", lane);
	const int signals[] = { SIGINT, SIGTERM };

	for (size_t i = 0; i < 2; i++) {
		struct process *recorder = RECORD_START("-c", "app", "-o", "t.json", "--", program);

		process_read_line(recorder);
		process_ask(recorder, "tick 7");
		process_signal(recorder, signals[i]);
		process_expect(recorder, 128 + signals[i]);
		assert_sequence(trace_select(trace_load("t.json"), "I", "tick"), 0, 7);
	}
}

TEST(tail, arrives_though_it_was_added_to_a_batch_long_quiet)
{
	struct process *target = puppet_start(FIXTURE("straggler.c", BUFFERED));
	struct process *recorder = RECORD_START("-p", target->id, "-o", "t.json");

	process_send(target, "");
	record_await_events("t.json", "tick", 2);
	usleep(200000);
	process_send(target, "");
	record_await_events("t.json", "tick", 3);
	assert_totals(record_stop(recorder, "t.json"), 3, 0);
}
