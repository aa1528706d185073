/* What keeps a long recording small: rotation, span filters and the flight recorder. */
#include <string.h>
#include <sys/stat.h>

#include "named.h"
#include "series.h"

static struct process *interrupt(struct process *recorder)
{
	process_signal(recorder, SIGINT);
	return process_expect(process_wait(recorder), 0);
}

static int64_t setting(const struct trace *trace, const char *key)
{
	const json_t *value = json_object_get(trace->metadata, key);

	return json_is_string(value) ? strtoll(json_string_value(value), NULL, 10)
				     : json_integer_value(value);
}

LANE_TEST(rotation, by_size_loses_and_doubles_nothing)
{
	struct process *recorder = CLI("record", "--rotate-size", "32K", "-o", SERIES, "--",
				       FIXTURE("puppet.c", lane), "begin", "span 2000", "end");
	struct trace all = series_join();
	int count = series_count();
	struct stat file;

	process_expect(recorder, 0);
	cr_assert_geq(count, 5);
	for (int number = 1; number <= count; number++)
		cr_assert(!stat(format("p%d.json", number), &file) && file.st_size < 34 * 1024);
	assert_sequence(trace_select(&all, "X", "work"), 0, 2000);
	cr_assert_not(event_unfinished(trace_only(series_part(count), "X", "held")));
	assert_totals(&all, 4002, 0);
	assert_contains(recorder->err.text, format("wrote p%d.json: 4002 events, 0 lost\n", count));
}

LANE_TEST(rotation, by_time_loses_and_doubles_nothing)
{
	struct process *target = puppet_start(FIXTURE("service.c", lane));
	struct process *recorder =
		RECORD_START("-c", "app", "--rotate-time", "100ms", "-o", SERIES, "-p", target->id);

	process_ask(target, "steady");
	file_await("p4.json");
	long fired = strtol(process_ask(target, "halt"), NULL, 10);

	interrupt(recorder);
	struct trace all = series_join();

	assert_sequence(trace_select(&all, "I", "tick"), 0, fired);
	assert_totals(&all, fired, 0);
}

LANE_TEST(rotation, on_request_covers_all_that_fired_before_and_keeps_the_latest)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));

	NAMED_START("-c", "app", "--keep", "2", "-o", SERIES, "-o", "p{rotation}.tpr", "-o",
		    "all.json", "-p", target->id);
	for (int number = 1; number <= 3; number++) {
		process_ask(target, "tick 5");
		CTL("rotate");
		assert_sequence(trace_select(series_part(number), "I", "tick"), 5 * (number - 1),
				5);
	}
	CTL("stop");
	cr_assert_str_eq(RUN("sh", "-c", "echo p?.*")->out.text, "p3.json p3.tpr p4.json p4.tpr\n");
	assert_totals(trace_load("all.json"), 15, 0);
	process_expect(CLI("convert", "p3.tpr", "-o", "t.json"), 0);
	assert_sequence(trace_select(trace_load("t.json"), "I", "tick"), 10, 5);
}

LANE_TEST(span_filter, min_duration_keeps_the_slow_spans)
{
	struct process *target = puppet_start(FIXTURE("service.c", lane));
	struct process *recorder = RECORD_START("-c", "db", "--min-duration", "400ms", "-o",
						"t.json", "-p", target->id);

	process_ask(target, "fast 100");
	process_ask(target, "slow 400");
	process_ask(target, "fast 100");
	struct trace *trace = record_stop(recorder, "t.json");

	assert_args(trace_only(trace, "X", NULL), "{'i':100}");
	cr_assert_eq(setting(trace, "min_duration_ns"), 400000000);
}

TEST(span_filter, a_dropped_direct_span_takes_no_ring_space)
{
	require_bpf();
	struct process *target = puppet_start(FIXTURE("service.c", DIRECT));
	struct process *recorder =
		RECORD_START("-c", "db", "--min-duration", "10s", "--buffer-size", "128K", "-o",
			     "t.json", "-p", target->id);

	process_freeze(recorder);
	process_ask(target, "fast 10000");
	process_signal(recorder, SIGCONT);
	cr_assert_eq(record_stop(recorder, "t.json")->lost, 0);
}

LANE_TEST(span_filter, a_sampled_span_is_whole)
{
	struct process *target = puppet_start(FIXTURE("service.c", lane));
	struct process *recorder =
		RECORD_START("-c", "http,db", "--sample", "10", "-o", "t.json", "-p", target->id);
	const json_t *span;
	size_t i;

	process_ask(target, "fast 1000");
	struct trace *trace = record_stop(recorder, "t.json");
	json_t *queries = trace_select(trace, "X", "query"),
	       *instants = trace_select(trace, "I", "parsed");

	cr_assert_eq(trace_count(trace, "X", "handle"), 100);
	cr_assert(json_array_size(queries) == 100 && json_array_size(instants) == 100);
	json_array_foreach(trace_select(trace, "X", "handle"), i, span) {
		cr_assert_eq(event_arg_int(json_array_get(queries, i), "i"),
			     event_arg_int(span, "i"));
		cr_assert_eq(event_arg_int(json_array_get(instants, i), "i"),
			     event_arg_int(span, "i"));
	}
	cr_assert_eq(setting(trace, "sample"), 10);
}

LANE_TEST(flight_recorder, a_slow_request_is_written_with_what_came_before)
{
	struct process *target = puppet_start(FIXTURE("service.c", lane));
	struct process *recorder =
		NAMED_START("-c", "http,db", "--flight-recorder", "64K", "--trigger",
			    "handle>400ms", "-o", SERIES, "-p", target->id);

	process_ask(target, "fast 5000");
	CTL("status");
	cr_assert_eq(series_count(), 0);
	process_ask(target, "slow 400");
	process_await_error(recorder, "flight recorder: saving p1.json");
	interrupt(recorder);

	json_t *requests = trace_select(series_part(1), "X", "handle");
	size_t kept = json_array_size(requests);

	cr_assert(kept > 100 && kept < 2000, "%zu", kept);
	assert_sequence(requests, 5001 - (int64_t)kept, kept);
	cr_assert_eq(event_start(trace_only(series_part(1), "I", "trigger")),
		     event_end(json_array_get(requests, kept - 1)) + 1);
	cr_assert_eq(series_count(), 1);
}

/*
 * Has the target run three commands in a row, which puts them in one batch. The session goes on
 * until the trigger has fired, because events close to its end are never kept undecoded.
 */
static void record_until_fired(const char *program, const char *trigger, const char *commands)
{
	struct process *target = puppet_start(program);
	struct process *recorder = RECORD_START("--flight-recorder", "4M", "--trigger", trigger,
						"-o", SERIES, "-p", target->id);

	process_send(target, commands);
	for (int i = 0; i < 3; i++)
		process_read_line(target);
	process_await_error(recorder, "saving p1.json");
	interrupt(recorder);
}

LANE_TEST(flight_recorder, a_name_alone_fires_in_the_midst_of_other_events)
{
	record_until_fired(FIXTURE("puppet.c", lane), "work", "tick 500\nspan 1\ntick 500");
	struct trace *window = series_part(1), *last = series_part(series_count());

	cr_assert_eq(event_start(trace_only(window, "I", "trigger")),
		     event_end(trace_only(window, "X", "work")) + 1);
	cr_assert_geq(trace_count(window, "I", "tick"), 500);
	assert_sequence(trace_select(last, "I", "tick"), 0, 1000);
	assert_totals(last, 1002, 0);
}

/* A batch lasts longer than this request. On a busy machine an earlier one may be as slow. */
LANE_TEST(flight_recorder, the_first_request_that_is_long_enough_fires_however_brief)
{
	record_until_fired(FIXTURE("service.c", lane), "handle>1ms", "fast 100\nslow 1\nfast 100");
	struct trace *last = series_part(series_count());
	json_t *requests = trace_select(last, "X", "handle"),
	       *queries = trace_select(last, "X", "query"),
	       *instants = trace_select(last, "I", "parsed");
	const json_t *request;
	int64_t fired = 0;
	size_t i;

	assert_totals(last, 1005, 0);
	assert_sequence(requests, 0, 201);
	assert_sequence(queries, 0, 201);
	assert_sequence(instants, 0, 201);
	json_array_foreach(requests, i, request) {
		assert_inside(json_array_get(queries, i), request);
		assert_inside(json_array_get(instants, i), request);
		if (!fired && event_end(request) - event_start(request) >= 1000000)
			fired = event_end(request);
	}
	cr_assert_eq(event_start(trace_only(series_part(1), "I", "trigger")), fired + 1);
}

LANE_TEST(flight_recorder, a_trigger_that_names_no_site_gets_a_warning)
{
	struct process *recorder =
		CLI("record", "--flight-recorder", "1M", "--trigger", "hnadle>1s", "--trigger",
		    "handle>1s", "-o", SERIES, "--", FIXTURE("service.c", lane));
	const char *messages = process_expect(recorder, 0)->err.text;

	assert_contains(messages, "the trigger \"hnadle>1s\" names no site");
	cr_assert_eq(text_count(messages, "names no site"), 1);
}

LANE_TEST(flight_recorder, a_snapshot_has_the_open_spans_and_recording_goes_on)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder = NAMED_START("-c", "app,manual", "--flight-recorder", "1M", "-o",
					       SERIES, "-p", target->id);

	process_ask(target, "begin");
	process_ask(target, "tick 3");
	CTL("snapshot");
	assert_sequence(trace_select(series_part(1), "I", "tick"), 0, 3);
	cr_assert(event_unfinished(trace_only(series_part(1), "X", "held")));
	process_ask(target, "end");
	process_signal(recorder, SIGUSR1);
	process_await_error(recorder, "saving p2.json");
	cr_assert_not(event_unfinished(trace_only(series_part(2), "X", "held")));
	process_ask(target, "tick 1");
	interrupt(recorder);
	assert_sequence(trace_select(series_part(3), "I", "tick"), 0, 4);
}

LANE_TEST(flight_recorder, a_crash_is_written_while_other_targets_run_on)
{
	const char *puppet = FIXTURE("puppet.c", lane);
	struct process *victim = puppet_start(puppet), *survivor = puppet_start(puppet);
	struct process *recorder =
		RECORD_START("-c", "app", "--flight-recorder", "1M", "-o", SERIES, "-p",
			     format("%d,%d", victim->pid, survivor->pid));

	process_send(victim, "tick 3\nsegv");
	process_await_error(recorder, "saving p1.json");
	interrupt(recorder);
	assert_sequence(trace_select(series_part(1), "I", "tick"), 0, 3);
	trace_only(series_part(1), "I", "crashed");
}

TEST(flight_recorder, a_snapshot_that_cannot_be_written_is_a_failure)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));

	cr_assert_eq(mkdir("gone", 0700), 0);
	NAMED_START("--flight-recorder", "1M", "-o", "gone/p{rotation}.json", "-p", target->id);
	process_expect(RUN("rmdir", "gone"), 0);
	assert_refused(CTL_TRY("snapshot"), 1, "cannot write gone/p1.json");
}
