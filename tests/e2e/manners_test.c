/* An event leaves its program as it found it, and both lanes keep one clock. */
#include <fcntl.h>
#include <unistd.h>

#include <traceprobe/abi.h>

#include "harness.h"

static long answer(const struct process *process)
{
	cr_assert_gt(process->out.size, 0, "no answer from %s", process->command);
	return strtol(process->out.text, NULL, 10);
}

static struct process *record_case(const char *program, const char *category, const char *name)
{
	return CLI("record", "-o", "t.json", "-c", category, "--", program, name);
}

LANE_TEST(manners, an_argument_is_evaluated_once_and_if_buffered_only_when_enabled)
{
	const char *program = FIXTURE("manners.c", lane);
	struct process *recorder = record_case(program, "evaluate", "evaluate");

	assert_args(trace_only(record_finish(recorder, "t.json"), "I", "once"),
		    "{'i':0,'text':'text'}");
	cr_assert_eq(answer(recorder), 2);
	cr_assert_eq(answer(RUN(program, "evaluate")), lane == DIRECT ? 2 : 0);
}

LANE_TEST(manners, errno_is_kept_and_nothing_is_allocated)
{
	struct process *recorder = record_case(FIXTURE("manners.c", lane), "effects", "effects");

	assert_sequence(trace_select(record_finish(recorder, "t.json"), "I", NULL), 0, 5000);
	cr_assert_eq(answer(recorder), 0);
}

static long assert_interrupted(enum lane lane, const char *name, size_t spans)
{
	struct process *recorder = record_case(FIXTURE("manners.c", lane), "signal", name);
	struct trace *trace = record_finish(recorder, "t.json");
	const json_t *handled = trace_select(trace, "I", "handler");
	const json_t *loops = trace_select(trace, "X", "main");

	assert_sequence(handled, 0, (size_t)answer(recorder));
	assert_sequence(loops, 0, spans);
	cr_assert_eq(text_count(json_show(handled), "\"from the handler\"}"),
		     json_array_size(handled));
	cr_assert_eq(text_count(json_show(loops), "\"from the loop\"}"), spans);
	return answer(recorder);
}

LANE_TEST(manners, a_signal_handler_may_fire_at_any_moment)
{
	cr_assert_gt(assert_interrupted(lane, "timer", 20000), 0);
}

TEST(manners, a_signal_handler_may_fire_in_the_middle_of_a_buffered_event)
{
	cr_assert_eq(assert_interrupted(BUFFERED, "fault", 1000), 1000);
}

LANE_TEST(manners, a_target_that_dies_at_any_unknown_system_call_survives)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));

	process_ask(target, "seccomp");
	struct process *recorder = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");

	process_ask(target, "tick 10000");
	assert_sequence(trace_select(record_stop(recorder, "t.json"), "I", "tick"), 0, 10000);
	process_expect(process_finish(target), 0);
}

LANE_TEST(manners, so_does_one_that_confines_itself_while_it_is_traced)
{
	struct trace *trace = RECORD("-c", "app", "--", FIXTURE("puppet.c", lane), "tick 10",
				     "seccomp", "tick 10000", "_exit 0");

	assert_sequence(trace_select(trace, "I", "tick"), 0, 10010);
}

LANE_TEST(manners, so_does_one_that_forbids_itself_the_cycle_counter)
{
	const char *program = FIXTURE("no_clock.c", lane);

	if (RUN(program)->status == 77)
		test_skip("this kernel cannot forbid the cycle counter");
	struct trace *trace = RECORD("--", program);
	const json_t *ticks = trace_select(trace, "I", "tick");

	assert_sequence(ticks, 0, 100);
	assert_inside(json_array_get(ticks, 99), trace_only(trace, "X", "across"));
}

TEST(manners, a_thread_that_is_not_traced_holds_no_batch)
{
	processes_use_small_pages();
	const char *buffered = FIXTURE("puppet.c", BUFFERED, .name = "buffered");
	struct process *targets[] = { puppet_start(FIXTURE("puppet.c", DIRECT)),
				      puppet_start(buffered) };

	for (size_t i = 0; i < 2; i++)
		process_ask(targets[i], "park 500 5000");
	/* Far less than a batch for each, but room for a stack to spill onto one more page. */
	cr_assert_lt(process_memory(targets[1], "RssAnon") - process_memory(targets[0], "RssAnon"),
		     500L * 6);
}

/* How many of the pool's batches have their header in memory. A used one has a token there. */
static void assert_batches_held(const struct process *target, const char *file, int count)
{
	const char *script = "echo $((0x$(grep -m 1 -F \"$1\" /proc/$0/maps | cut -d - -f 1) +"
			     "0x$(nm \"$1\" | awk '$3 == \"traceprobe_v1_pool\" { print $1 }')))";
	const long pool = answer(process_expect(RUN("sh", "-c", script, target->id, file), 0));
	const int memory = open(format("/proc/%s/mem", target->id), O_RDONLY | O_CLOEXEC);
	int held = 0;

	/* The pool's own tables take the room of two batches. */
	for (long i = 2; i < 2 + 1024; i++) {
		struct traceprobe_batch batch;

		cr_assert_eq(pread(memory, &batch, sizeof(batch), pool + i * TRACEPROBE_BATCH_SIZE),
			     sizeof(batch));
		held += batch.token != 0;
	}
	close(memory);
	cr_assert_eq(held, count, "%d batches are held", held);
}

static void assert_batches_come_back(const char *program, const char *file)
{
	require_program("nm");
	struct process *target = puppet_start(program);

	RECORD_START("-c", "app", "-p", target->id, "-o", "t.tpr");
	/* The agent sets up its pool at the first event, and others take no batch meanwhile. */
	process_ask(target, "threads 1 10");
	process_ask(target, "park 3 10");
	assert_batches_held(target, file, 3);
	process_ask(target, "threads 200 300");
	assert_batches_held(target, file, 3);
}

TEST(manners, finished_threads_give_their_batches_back)
{
	const char *program = FIXTURE("puppet.c", BUFFERED);

	assert_batches_come_back(program, program);
}

TEST(manners, so_they_do_to_a_library_that_is_linked_in)
{
	/* All of the puppet is in the library, main too. */
	const char *library = FIXTURE("puppet.c", BUFFERED, .name = "libpuppet.so");

	assert_batches_come_back(FIXTURE("", DIRECT, .library = library, .name = "program"),
				 library);
}

TEST(manners, thread_sanitizer_finds_no_race_as_batches_pass_between_threads)
{
	const char *program = FIXTURE("churn.c", BUFFERED, .flags = "-fsanitize=thread");

	assert_totals(RECORD("--", "setarch", "-R", program), 32L * 500 * 2, 0);
}

TEST(manners, threads_and_children_whose_ids_are_alike_keep_their_events_apart)
{
	struct trace *trace = RECORD("--", FIXTURE("twins.c", BUFFERED));
	const char *const names[] = { "first", "beside", "child", "heir" };
	int64_t tids[4];

	for (size_t i = 0; i < 4; i++) {
		const json_t *events = trace_select(trace, "I", names[i]);

		assert_count(events, 10000);
		tids[i] = event_int(json_array_get(events, 0), "tid");
		assert_sequence(events_with(events, "tid", tids[i]), 0, 10000);
		cr_assert(!i || tids[i] != tids[0]);
	}
}

LANE_TEST(manners, spans_of_both_lanes_nest_on_one_thread)
{
	struct trace *trace = RECORD("-c", "nest", "--", FIXTURE("lanes.c lanes_buffered.c", lane));
	json_t *spans = trace_select(trace, "X", "level");

	assert_totals(trace, 500L * 4 * 2, 0);
	assert_count(spans, 500UL * 4);
	/* A span is written when it ends, so the innermost comes first. */
	for (size_t i = 0; i < json_array_size(spans); i++) {
		const json_t *span = json_array_get(spans, i);

		assert_args(span, format("{'depth':%zu}", 3 - i % 4));
		if (i % 4 != 3)
			assert_inside(span, json_array_get(spans, i + 1));
	}
}

static int64_t reading(const json_t *event)
{
	return event_arg_int(event, "s") * 1000000000 + event_arg_int(event, "ns");
}

LANE_TEST(manners, times_are_those_of_the_monotonic_clock)
{
	struct trace *trace =
		RECORD("-c", "clock", "--", FIXTURE("lanes.c lanes_buffered.c", lane));
	const json_t *events = trace_select(trace, "I", NULL);
	int64_t origin = strtoll(event_text(trace->metadata, "clock_origin_ns"), NULL, 10);
	const int64_t slack_ns = 2000;

	assert_count(events, 80);
	for (size_t i = 0; i < 80; i += 2) {
		const json_t *between = json_array_get(events, i);
		int64_t time = origin + event_start(between);
		int64_t early = reading(between) - time;
		int64_t late = time - reading(json_array_get(events, i + 1));

		cr_assert(early < slack_ns && late < slack_ns, "%ld ns early, %ld ns late",
			  (long)early, (long)late);
	}
}
