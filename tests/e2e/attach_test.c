/* Recording a process that is already running. */
#include "named.h"

LANE_TEST(attach, only_what_fires_while_recording_is_kept)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));

	process_ask(target, "tick 3");
	assert_text(process_ask(target, "enabled"), "0");
	struct process *recorder = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");

	assert_text(process_ask(target, "enabled"), "1");
	process_ask(target, "tick 5");
	process_ask(target, "other 5");
	struct trace *trace = record_stop(recorder, "t.json");
	const json_t *ticks = trace_select(trace, "I", "tick");

	assert_sequence(events_with(ticks, "pid", target->pid), 3, 5);
	assert_text(trace_thread_name(trace, json_array_get(ticks, 0)), "puppet");
	assert_totals(trace, 5, 0);
	assert_text(process_ask(target, "enabled"), "0");
	process_ask(target, "tick 5000");
	process_expect(process_finish(target), 0);
}

LANE_TEST(attach, a_thread_from_before_is_traced_though_the_main_one_has_exited)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));

	process_ask(target, "abandon");
	struct process *recorder = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");

	process_ask(target, "tick 5");
	process_ask(target, "threads 2 10");
	assert_count(trace_select(record_stop(recorder, "t.json"), "I", "tick"), 25);
}

LANE_TEST(attach, a_main_thread_that_exits_meanwhile_hides_no_other)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");

	process_ask(target, "tick 5");
	process_ask(target, "abandon");
	process_ask(target, "tick 5");
	process_ask(target, "threads 2 10");
	process_expect(process_finish(target), 0);
	assert_count(trace_select(record_finish(recorder, "t.json"), "I", "tick"), 30);
}

LANE_TEST(attach, another_process_of_the_same_file_is_untouched)
{
	const char *program = FIXTURE("puppet.c", lane);
	struct process *target = puppet_start(program), *older = puppet_start(program);
	struct process *recorder = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");
	struct process *younger = puppet_start(program);

	assert_text(process_ask(older, "enabled"), "0");
	assert_text(process_ask(younger, "enabled"), "0");
	process_ask(older, "tick 5000");
	process_ask(younger, "tick 5000");
	process_ask(target, "tick 2");
	assert_totals(record_stop(recorder, "t.json"), 2, 0);
}

LANE_TEST(attach, several_pids_are_recorded_until_the_last_exits)
{
	const char *program = FIXTURE("puppet.c", lane);
	struct process *first = puppet_start(program), *second = puppet_start(program);
	struct process *recorder = RECORD_START("-c", "app", "-o", "t.json", "-p",
						format("%s,%s", first->id, second->id));

	process_ask(first, "tick 2");
	process_finish(first);
	process_ask(second, "tick 3");
	process_finish(second);
	const json_t *ticks = trace_select(record_finish(recorder, "t.json"), "I", "tick");

	assert_sequence(events_with(ticks, "pid", first->pid), 0, 2);
	assert_sequence(events_with(ticks, "pid", second->pid), 0, 3);
}

LANE_TEST(attach, starting_inside_one_span_and_stopping_inside_another_is_balanced_and_marked)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));

	process_ask(target, "begin");
	struct process *recorder =
		RECORD_START("-c", "manual,app", "-p", target->id, "-o", "t.json");

	process_ask(target, "end");
	process_ask(target, "begin");
	process_ask(target, "tick 1");
	struct trace *trace = record_stop(recorder, "t.json");

	assert_args(trace_only(trace, "X", "held"), "{'unfinished':true}");
	assert_inside(trace_only(trace, "I", "tick"), trace_only(trace, "X", "held"));
	assert_totals(trace, 3, 0);
}

LANE_TEST(attach, a_duration_ends_the_recording_and_not_the_target)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder =
		CLI("record", "-c", "app", "-d", "50ms", "-p", target->id, "-o", "t.json");

	assert_totals(record_finish(recorder, "t.json"), 0, 0);
	assert_text(process_ask(target, "enabled"), "0");
}

LANE_TEST(attach, a_later_session_sees_nothing_of_an_earlier_one)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *killed = RECORD_START("-c", "app", "-p", target->id, "-o", "killed.json");

	/* Stopped first, so that it surely leaves its events behind. */
	process_freeze(killed);
	process_ask(target, "tick 10");
	process_ask(target, "park 1 10");
	process_signal(killed, SIGKILL);
	process_wait(killed);
	for (int first = 10; first <= 20; first += 10) {
		struct process *later = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");

		process_ask(target, "tick 10");
		struct trace *trace = record_stop(later, "t.json");

		assert_sequence(trace_select(trace, NULL, NULL), first, 10);
		assert_totals(trace, 10, 0);
	}
}

LANE_TEST(attach, two_sessions_each_get_exactly_their_own_categories_and_time)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *first = RECORD_START("-c", "app,span", "-p", target->id, "-o", "1.json");

	process_ask(target, "tick 7");
	struct process *second = RECORD_START("-c", "app,other", "-p", target->id, "-o", "2.json");

	process_ask(target, "tick 3000");
	process_ask(target, "other 2000");
	process_ask(target, "span 1000");
	struct trace *one = record_stop(first, "1.json");

	process_ask(target, "tick 5");
	struct trace *two = record_stop(second, "2.json");

	assert_sequence(trace_select(one, "I", NULL), 0, 3007);
	assert_sequence(trace_select(one, "X", NULL), 0, 1000);
	assert_totals(one, 3007 + 2 * 1000, 0);
	assert_sequence(trace_select(two, "I", "tick"), 7, 3005);
	assert_sequence(trace_select(two, "I", "other"), 0, 2000);
	assert_totals(two, 3005 + 2000, 0);
}

/* A site that began late or ended early, or a batch read twice, would break a thread's count. */
static void assert_unbroken(const struct trace *trace)
{
	const json_t *events = trace_select(trace, NULL, NULL);
	const json_t *threads = trace_select(trace, "M", "thread_name");

	for (size_t i = 0; i < json_array_size(threads); i++) {
		const json_t *own =
			events_with(events, "tid", event_int(json_array_get(threads, i), "tid"));

		if (json_array_size(own))
			assert_sequence(own, event_arg_int(json_array_get(own, 0), "i"),
					json_array_size(own));
	}
	assert_totals(trace, (int64_t)json_array_size(events), 0);
}

LANE_TEST(attach, all_sites_of_a_busy_target_begin_and_end_at_one_instant)
{
	struct process *target = puppet_start(FIXTURE("stream.c", lane));
	struct process *first = RECORD_START("-c", "even,odd", "-p", target->id, "-o", "1.json");
	struct process *second = RECORD_START("-c", "even,odd", "-p", target->id, "-o", "2.json");

	record_await_events("2.json", "count", 100);
	process_signal(first, SIGINT);
	process_wait(first);
	assert_unbroken(record_stop(second, "2.json"));
	assert_unbroken(record_finish(first, "1.json"));
	process_expect(process_finish(target), 0);
}

LANE_TEST(attach, narrowing_many_categories_disables_the_rest_and_leaves_no_gap_in_those_kept)
{
	struct process *target = puppet_start(FIXTURE("stream.c", lane));
	struct process *recorder = NAMED_START("-p", target->id, "-o", "t.json");

	assert_text(process_ask(target, ""), "40");
	CTL("set", "even,odd");
	assert_text(process_ask(target, ""), "0");
	record_await_events("t.json", "count",
			    text_count(file_read("t.json", NULL), "\"count\"") + 100);
	assert_unbroken(record_stop(recorder, "t.json"));
}

TEST(attach, bpftrace_counts_one_of_our_sites)
{
	const char *program = FIXTURE("puppet.c", DIRECT);

	require_privileges();
	require_program("bpftrace");
	struct process *bpftrace =
		RUN("sh", "-c", "echo 'tick 123' | bpftrace -e \"$1\" -c \"$0\"", program,
		    format("usdt:%s:app:instant { @hits = count(); @sum = sum(arg0); }", program));

	assert_contains(process_expect(bpftrace, 0)->out.text, "@hits: 123\n");
	assert_contains(bpftrace->out.text, "@sum: 7503\n");
}
