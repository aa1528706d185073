/* kernel.sched and kernel.syscall, and what they tell together with kernel.cpu. */
#include <sys/param.h>
#include <unistd.h>

#include "harness.h"

#define STATE_ROW 1000000000
#define WITH_FRAMES "-fno-omit-frame-pointer -fno-optimize-sibling-calls"

static json_t *states_of(const struct trace *trace, int64_t tid, const char *name)
{
	return events_with(trace_select(trace, "X", name), "tid", STATE_ROW + tid);
}

static int64_t overlap(const json_t *a, const json_t *b)
{
	return MAX(0, MIN(event_end(a), event_end(b)) - MAX(event_start(a), event_start(b)));
}

static int64_t time_in(const struct trace *trace, const json_t *span, const char *state)
{
	json_t *states = states_of(trace, event_int(span, "tid"), state);
	int64_t sum = 0;

	for (size_t i = 0; i < json_array_size(states); i++)
		sum += overlap(json_array_get(states, i), span);
	return sum;
}

/* Those of the events that lie in the span, on its thread. */
static const char *names_inside(const json_t *events, const json_t *span)
{
	const char *names = "";

	for (size_t i = 0; i < json_array_size(events); i++) {
		json_t *event = json_array_get(events, i);

		if (event != span && event_int(event, "tid") == event_int(span, "tid") &&
		    event_start(event) > event_start(span) && event_end(event) < event_end(span))
			names = format("%s%s%s", names, *names ? " " : "",
				       event_text(event, "name"));
	}
	return names;
}

/* A preempted thread has no waker either, so only the state right after a sleep counts. */
static size_t wakings_by(const struct trace *trace, const json_t *span, int64_t waker)
{
	json_t *states = states_of(trace, event_int(span, "tid"), NULL);
	size_t count = 0;

	for (size_t i = 1; i < json_array_size(states); i++) {
		json_t *before = json_array_get(states, i - 1), *state = json_array_get(states, i);

		count += !strcmp(event_text(before, "name"), "Sleeping") && overlap(state, span) &&
			 json_integer_value(event_arg(state, "waker_tid")) == waker;
	}
	return count;
}

enum {
	SPIN,
	SLEEP,
	STARVE,
	CAUSES
};

struct causes {
	struct trace *trace;
	json_t *spans[CAUSES], *truths[CAUSES];
};

/*
 * False if the run cannot be judged: the program was held up between reading its accounts and a
 * span's edge, or one of its switches was never reported.
 */
static bool causes_record(struct causes *run, const char *program)
{
	struct process *recorder = RECORD_START("-c", "app,kernel", "-o", "t.json", "--", program);
	bool is_clear = true;

	for (int i = 0; i < CAUSES; i++)
		run->truths[i] = json_parse(process_read_line(recorder));
	run->trace = record_finish(recorder, "t.json");
	for (int i = 0; i < CAUSES; i++) {
		run->spans[i] = trace_only(run->trace, "X", event_text(run->truths[i], "name"));
		is_clear &= time_in(run->trace, run->spans[i], NULL) >
			    event_int(run->truths[i], "wall") * 98 / 100;
	}
	return is_clear;
}

/* A host can take the CPU from under a running thread, so that time is what the others leave. */
static void assert_states(const struct causes *run, int cause)
{
	const json_t *truth = run->truths[cause];
	int64_t wall = event_int(truth, "wall"), queued = event_int(truth, "queued");
	int64_t asleep = cause == SLEEP ? wall - queued - event_int(truth, "cpu") : 0;
	const char *states[] = { "Running", "Runnable", "Sleeping" };
	int64_t expected[] = { wall - queued - asleep, queued, asleep };

	for (int i = 0; i < 3; i++) {
		int64_t found = time_in(run->trace, run->spans[cause], states[i]);

		cr_assert_leq(llabs(found - expected[i]), wall / 20, "%s: %s for %ld ns, not %ld",
			      event_text(truth, "name"), states[i], found, expected[i]);
	}
}

static void assert_most(const struct causes *run, int cause, const char *state)
{
	for (int other = 0; other < CAUSES; other++)
		cr_assert(other == cause || time_in(run->trace, run->spans[cause], state) >
						    time_in(run->trace, run->spans[other], state),
			  "span %d was %s for longer than span %d", other, state, cause);
}

LANE_TEST(kernel, three_equally_slow_spans_show_their_causes)
{
	const char *program = FIXTURE("causes.c", lane, .flags = WITH_FRAMES);
	struct causes run;
	int64_t writer;

	if (access("/proc/self/schedstat", R_OK) < 0)
		test_skip("this kernel keeps no account of waits for a CPU");
	for (int tries = 1; !causes_record(&run, program); tries++)
		cr_assert_lt(tries, 6, "states never covered the spans");
	cr_assert_eq(run.trace->lost, 0);
	for (int cause = 0; cause < CAUSES; cause++)
		assert_states(&run, cause);
	assert_most(&run, SPIN, "Running");
	assert_most(&run, SLEEP, "Sleeping");
	cr_assert_gt(time_in(run.trace, run.spans[STARVE], "Runnable"),
		     event_int(run.truths[STARVE], "wall") / 2);
	assert_text(names_inside(trace_select(run.trace, "X", "read"), run.spans[SLEEP]), "read");
	cr_assert_gt(trace_count(run.trace, "I", "burn"), 0);

	writer = event_int(trace_only(run.trace, "I", "writer"), "tid");
	cr_assert_geq(wakings_by(run.trace, run.spans[SLEEP], writer), 1);
}

static struct trace *record_line(const char *filter, const char *line)
{
	const char *program = FIXTURE("calls.c", DIRECT);
	struct process *recorder = RECORD_START("-c", filter, "-o", "t.json", "--", program);

	process_send(recorder, line);
	process_finish(recorder);
	return record_finish(recorder, "t.json");
}

TEST(kernel, calls_nest_in_spans_with_their_results_and_without_the_probes_own)
{
	struct trace *trace = record_line("app,kernel.syscall", "mixed");
	json_t *span = trace_only(trace, "X", "mixed");

	assert_text(names_inside(trace_select(trace, "X", NULL), span), "getppid openat syscall");
	assert_text(event_text(trace_only(trace, "X", "getppid"), "cat"), "kernel.syscall");
	assert_args(trace_only(trace, "X", "syscall"),
		    "{'number':1000,'result':-38,'errno':'ENOSYS'}");
	cr_assert_eq(trace_count(trace, "I", "exit_group"), 1);
	assert_json(json_object_get(trace->metadata, "unmatched_ends"), "0");
}

TEST(kernel, a_32_bit_call_does_not_take_a_64_bit_name)
{
	struct trace *trace = record_line("app,kernel.syscall", "narrow");
	json_t *call;

	if (!trace_count(trace, "I", "survived"))
		test_skip("a 64-bit program cannot make 32-bit calls here");
	call = trace_only(trace, "X", "syscall32");
	assert_args(call, format("{'number':20,'result':%ld}", event_int(call, "pid")));
	cr_assert_eq(trace_count(trace, "X", "writev"), 0);
}

TEST(kernel, an_exec_by_any_thread_is_a_whole_span_and_states_go_on)
{
	const char *program = FIXTURE("calls.c", DIRECT);
	struct process *target = puppet_start(program);
	struct process *recorder =
		RECORD_START("-c", "kernel.sched,kernel.syscall", "-p", target->id, "-o", "t.json");
	struct trace *trace;
	json_t *exec, *call;

	assert_text(process_ask(target, "exec"), "ready");
	process_ask(target, "getppid");
	trace = record_stop(recorder, "t.json");
	exec = trace_only(trace, "X", "execve");
	call = trace_only(trace, "X", "getppid");
	assert_args(exec, "{'path':'/proc/self/exe','result':0}");
	cr_assert_neq(event_int(exec, "tid"), target->pid);
	cr_assert_eq(event_int(call, "tid"), target->pid);
	cr_assert_gt(time_in(trace, call, "Running"), 0);
}

TEST(kernel, a_local_packet_has_its_sender_as_waker_and_a_timer_has_none)
{
	struct trace *trace = record_line("app,kernel.sched", "send 3");
	json_t *receives = trace_select(trace, "X", "receive"),
	       *naps = trace_select(trace, "X", "nap");
	size_t by_sender = 0, by_nobody = 0;

	assert_count(naps, 3);
	for (size_t i = 0; i < 3; i++) {
		json_t *nap = json_array_get(naps, i);

		by_sender += wakings_by(trace, json_array_get(receives, i), event_int(nap, "tid"));
		by_nobody += wakings_by(trace, nap, 0);
	}
	cr_assert_geq(by_sender, 2);
	cr_assert_geq(by_nobody, 2);
}

TEST(kernel, only_the_target_is_seen_and_its_state_is_known_without_a_switch)
{
	const char *program = FIXTURE("calls.c", DIRECT);
	struct process *target = puppet_start(program), *other = puppet_start(program);
	struct process *recorder;
	struct trace *trace;

	for (uint64_t deadline = 0;
	     !strstr(RUN("cat", format("/proc/%s/stat", target->id))->out.text, ") S ");)
		test_retry(&deadline, "the target's sleep");
	recorder = RECORD_START("-c", "kernel.sched,kernel.syscall,kernel.cpu", "-p", target->id,
				"-o", "t.json");
	process_ask(other, "getppid 100");
	trace = record_stop(recorder, "t.json");
	assert_text(events_join(trace_select(trace, NULL, NULL), "name"), "Sleeping");
	assert_totals(trace, 1, 0);
}

TEST(kernel, nothing_is_claimed_while_the_categories_are_off)
{
	struct process *target = puppet_start(FIXTURE("calls.c", DIRECT));
	const char *name = format("kernel-%s", target->id);
	struct process *recorder =
		RECORD_START("-c", "app", "--name", name, "-p", target->id, "-o", "t.json");
	struct trace *trace;
	json_t *unseen;

	process_ask(target, "getppid 100");
	process_expect(CLI("ctl", name, "set", "app,kernel"), 0);
	process_ask(target, "getppid 3");
	process_expect(CLI("ctl", name, "set", "app"), 0);
	process_ask(target, "mixed");
	process_expect(CLI("ctl", name, "add", "kernel"), 0);
	process_ask(target, "request");
	trace = record_stop(recorder, "t.json");
	unseen = trace_only(trace, "X", "mixed");
	cr_assert_eq(trace_count(trace, "X", "getppid"), 4);
	cr_assert_eq(time_in(trace, unseen, NULL), 0);
	cr_assert_gt(time_in(trace, trace_only(trace, "X", "request"), "Running"), 0);
}

TEST(kernel, sampling_keeps_the_calls_of_the_spans_that_it_keeps)
{
	struct process *target = puppet_start(FIXTURE("calls.c", DIRECT));
	struct process *recorder = RECORD_START("-c", "app,kernel.syscall", "--sample", "2", "-p",
						target->id, "-o", "t.json");
	json_t *requests, *calls;
	struct trace *trace;

	process_ask(target, "request 20");
	trace = record_stop(recorder, "t.json");
	requests = trace_select(trace, "X", "request");
	calls = trace_select(trace, "X", "getppid");
	assert_count(requests, 10);
	assert_count(calls, 10);
	for (size_t i = 0; i < 10; i++)
		assert_inside(json_array_get(calls, i), json_array_get(requests, i));
	cr_assert_eq(trace_count(trace, "X", "getuid"), 10);
}

/* Besides the calls asked for, there are the answer's write and perhaps a read on either side. */
TEST(kernel, calls_that_do_not_fit_the_ring_are_counted)
{
	struct process *target = puppet_start(FIXTURE("calls.c", DIRECT));
	struct process *recorder = RECORD_START("-c", "kernel.syscall", "--buffer-size", "128K",
						"-p", target->id, "-o", "t.json");
	struct trace *trace;

	process_freeze(recorder);
	process_ask(target, "getppid 20000");
	process_signal(recorder, SIGCONT);
	trace = record_stop(recorder, "t.json");
	cr_assert_gt(trace->lost, 0);
	cr_assert_geq(trace->hits + trace->lost, 40001);
	cr_assert_leq(trace->hits + trace->lost, 40005);
	cr_assert_gt(trace_count(trace, "I", "lost"), 0);
}

TEST(kernel, the_categories_are_not_listed_as_the_targets)
{
	const char *program = FIXTURE("calls.c", DIRECT);

	require_privileges();
	assert_contains(CLI("record", "-c", "typo", "-o", "t.json", "--", program)->err.text,
			"has: app)");
}
