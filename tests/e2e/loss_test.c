/* What cannot be kept is counted and shown, and what a .tpr file would keep is never lost. */
#include <sys/stat.h>

#include "harness.h"

/* The size is below the least, and is raised to that. */
static struct process *record_into_a_tiny_ring(const struct process *target)
{
	return RECORD_START("--buffer-size", "64K", "-c", "app,manual,span", "-p", target->id, "-o",
			    "t.json");
}

static void assert_accounted(const struct trace *trace, int64_t fired)
{
	const json_t *gaps = trace_select(trace, "I", "lost");
	int64_t shown = 0;

	for (size_t i = 0; i < json_array_size(gaps); i++)
		shown += event_arg_int(json_array_get(gaps, i), "events");
	cr_assert_gt(trace->lost, 0);
	assert_totals(trace, fired - shown, shown);
}

LANE_TEST(loss, events_and_losses_add_up_to_what_was_fired)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder = record_into_a_tiny_ring(target);

	process_freeze(recorder);
	process_ask(target, "threads 3 20000");
	process_ask(target, "tick 20000");
	process_signal(recorder, SIGCONT);
	struct trace *trace = record_stop(recorder, "t.json");

	assert_accounted(trace, 80000);
	assert_count(trace_select(trace, "I", "tick"), (size_t)trace->hits);
}

LANE_TEST(loss, is_counted_when_the_target_exits_with_the_ring_full)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder = record_into_a_tiny_ring(target);

	process_freeze(recorder);
	process_ask(target, "span 20000");
	process_expect(process_finish(target), 0);
	process_signal(recorder, SIGCONT);
	assert_accounted(record_finish(recorder, "t.json"), 40000);
}

LANE_TEST(loss, never_joins_the_begin_of_one_span_to_the_end_of_another)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder = record_into_a_tiny_ring(target);
	int64_t fired = 2 * 20000 + 4;

	process_ask(target, "begin");
	process_freeze(recorder);
	process_ask(target, "tick 20000");
	process_ask(target, "end");
	process_ask(target, "begin");
	process_ask(target, "tick 20000");
	process_signal(recorder, SIGCONT);
	/* A span that gets through shows that there is room again. */
	for (uint64_t deadline = 0; !strstr(file_read("t.json", NULL), "\"work\""); fired += 2) {
		test_retry(&deadline, "the ring to drain");
		process_ask(target, "span 1");
	}
	process_ask(target, "end");
	struct trace *trace = record_stop(recorder, "t.json");
	const json_t *spans = trace_select(trace, "X", "held");

	cr_assert_gt(json_array_size(spans), 0);
	for (size_t i = 0; i < json_array_size(spans); i++)
		assert_args(json_array_get(spans, i), "{'unfinished':true}");
	assert_accounted(trace, fired);
}

TEST(loss, a_slow_sink_gets_all_that_a_capture_file_does_in_bounded_memory)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", BUFFERED));
	const int rounds = test_rounds(40), each = 100000;
	const char *script = "exec 3<slow.json\n"
			     "while read -r line <&3; do case $line in *$0*) break; esac; done\n"
			     "echo stalled; read go; { echo \"$line\"; cat <&3; } | grep -c \"$0\"";

	cr_assert_eq(mkfifo("slow.json", 0600), 0);
	struct process *reader = START("sh", "-c", script, "\"name\":\"tick\"");
	struct process *recorder =
		RECORD_START("-c", "app", "-p", target->id, "-o", "slow.json", "-o", "t.tpr");
	long before = process_memory(recorder, "RssAnon");

	/* An output holds a round of the collector to sort it, so it must stall in a small one. */
	process_ask(target, format("tick %d", each));
	process_read_line(reader);
	for (int i = 1; i < rounds; i++)
		process_ask(target, format("tick %d", each));
	process_finish(target);
	assert_growth(recorder, before, 32 * 1024);
	long kept = strtol(process_ask(reader, "go"), NULL, 10);
	const char *said = process_expect(recorder, 0)->err.text;
	const char *totals = format("%ld events, %ld lost", kept, (long)rounds * each - kept);

	assert_contains(said, format("wrote t.tpr: %s", totals));
	assert_contains(said, format("wrote slow.json: %s", totals));
}
