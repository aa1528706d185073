/* Debian's PostgreSQL, through its stock probes. */
#include "postgres.h"

static const char *query_text(const json_t *span)
{
	const char *text = json_string_value(event_arg(span, "query"));

	cr_assert(text);
	return text;
}

/* Of the processes that ran that statement. */
static size_t commits_count(const struct trace *trace, const char *statement)
{
	json_t *queries = trace_select(trace, "X", "query"),
	       *ends = trace_select(trace, "e", "transaction"), *query, *end;
	size_t count = 0, i, j;

	json_array_foreach(queries, i, query) {
		if (strcmp(query_text(query), statement) != 0)
			continue;
		json_array_foreach(ends, j, end)
			count += event_int(end, "pid") == event_int(query, "pid") &&
				 event_start(end) > event_start(query) &&
				 event_start(end) < event_end(query) &&
				 json_is_true(event_arg(end, "committed"));
	}
	return count;
}

static size_t unfinished_count(const struct trace *trace, const char *name)
{
	json_t *spans = trace_select(trace, "X", name), *span;
	size_t count = 0, i;

	cr_assert_gt(json_array_size(spans), 0);
	json_array_foreach(spans, i, span)
		count += event_unfinished(span);
	return count;
}

TEST(postgres, a_failed_execute_does_not_hold_the_next_ones)
{
	struct process *server = postgres_start();
	struct process *recorder = RECORD_START("-c", "postgresql.phase", "--follow", "-p",
						server->id, "-o", "t.json");
	struct trace *trace;
	json_t *spans;

	RUN(postgres_tool("psql"), "-X", "-c", "SELECT 1 / (random() * 0)::int", "-c", "SELECT 2");
	trace = record_stop(recorder, "t.json");
	postgres_stop(server);
	spans = trace_select(trace, "X", "execute");
	assert_count(spans, 2);
	assert_args(json_array_get(spans, 0), "{'unfinished': true}");
	assert_args(json_array_get(spans, 1), "{}");
	cr_assert_lt(event_end(json_array_get(spans, 0)), event_start(json_array_get(spans, 1)));
}

TEST(postgres, a_buffer_read_is_described_before_and_since_version_16)
{
	json_t *reads = trace_select(
		RECORD("-c", "postgresql.buffer", "--", FIXTURE("stock_postgres.c", DIRECT)), "X",
		"buffer__read");

	assert_count(reads, 2);
	assert_json(event_arg(json_array_get(reads, 0), "extend"), "false");
	assert_json(event_arg(json_array_get(reads, 0), "found"), "true");
	assert_args(json_array_get(reads, 1),
		    "{'fork': 1, 'block': 2, 'tablespace': 3, 'database': 4, 'relation': 5, "
		    "'backend': 6, 'found': true}");
}

TEST(postgres, pgbench_has_as_many_transactions_as_it_reports)
{
	struct process *server = postgres_start(), *recorder;
	struct trace *trace;

	process_expect(RUN(postgres_tool("pgbench"), "--initialize", "--init-steps=dtGp"), 0);
	recorder = RECORD_START("-c", "postgresql", "--follow", "-p", server->id, "-o", "t.json");
	assert_contains(
		process_expect(RUN(postgres_tool("pgbench"), "-n", "-c", "2", "-t", "50"), 0)
			->out.text,
		"actually processed: 100/100");
	trace = record_stop(recorder, "t.json");
	postgres_stop(server);
	cr_assert_eq(trace->lost, 0);
	cr_assert_eq(commits_count(trace, "END;"), 100);
	cr_assert_eq(
		text_count(file_read("t.json", NULL), "\"query\":\"UPDATE pgbench_tellers SET"),
		200, "in query and in parse");
	cr_assert_eq(trace_count(trace, NULL, "lwlock__acquire"), 0);
	/* An UPDATE or INSERT fires execute twice, one inside the other. */
	cr_assert_eq(unfinished_count(trace, "execute"), 0);
	assert_json(json_object_get(trace->metadata, "unmatched_ends"), "0");
	cr_assert_not(strstr(recorder->err.text, "cannot be read"), "%s", recorder->err.text);
}

TEST(postgres, a_failed_query_is_marked_and_globals_are_read)
{
	struct process *server = postgres_start();
	struct process *recorder =
		RECORD_START("-c", "postgresql", "--follow", "-p", server->id, "-o", "t.json");
	struct trace *trace;
	json_t *queries;

	RUN(postgres_tool("psql"), "-X", "-c", "SELECT 1/0", "-c", "SELECT 2", "-c", "CHECKPOINT");
	trace = record_stop(recorder, "t.json");
	postgres_stop(server);
	queries = trace_select(trace, "X", "query");
	assert_count(queries, 3);
	assert_args(json_array_get(queries, 0), "{'query': 'SELECT 1/0', 'unfinished': true}");
	assert_args(json_array_get(queries, 1), "{'query': 'SELECT 2'}");
	cr_assert_lt(event_end(json_array_get(queries, 0)),
		     event_start(json_array_get(queries, 1)));
	cr_assert_eq(text_count(file_read("t.json", NULL), "\"aborted\":true"), 1);
	/* NBuffers(%rip): the default 128 MB in pages. */
	cr_assert_eq(event_arg_int(trace_only(trace, "X", "checkpoint"), "buffers"), 16384);
}

TEST(postgres, a_parent_that_may_have_been_cut_off_is_admitted_once)
{
	const char *comment =
		"/*traceparent='00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01'*/";
	const char *cut = format("SELECT %2000d %s", 1, comment);
	struct process *server = postgres_start();
	struct process *recorder =
		RECORD_START("-c", "postgresql", "--follow", "-p", server->id, "-o", "t.json");
	struct trace *trace;

	RUN(postgres_tool("psql"), "-X", "-c", cut, "-c", format("SELECT 2 %s", comment), "-c", cut,
	    "-c", cut);
	trace = record_stop(recorder, "t.json");
	postgres_stop(server);
	cr_assert_gt(event_start(trace_only(trace, "I", "query cut")),
		     event_start(json_array_get(trace_select(trace, "X", "query"), 2)));
	assert_contains(recorder->err.text, "raise --max-string");
}

/* Whether the thread was in that state at some time in the span. */
static bool has_state(const struct trace *trace, const char *name, int64_t tid,
		      const json_t *during)
{
	json_t *states = trace_select(trace, "X", name), *state;
	size_t i;

	json_array_foreach(states, i, state)
		if (event_arg_int(state, "tid") == tid && event_start(state) < event_end(during) &&
		    event_end(state) > event_start(during))
			return true;
	return false;
}

TEST(postgres, one_trace_has_the_client_its_library_the_server_and_the_scheduler)
{
	postgres_tool("psql");
	const char *program =
		FIXTURE("../../docs/examples/postgres/client.c", DIRECT, .flags = "-lpq");
	struct process *server = postgres_start(), *client = START(program), *recorder;
	json_t *calls, *queries, *waits;
	struct trace *trace;

	recorder = RECORD_START("-c", "shop,postgresql,kernel.sched", "--function", "libpq:PQexec",
				"-p", process_read_line(client), "-o", "t.json");
	process_expect(process_finish(client), 0);
	trace = record_finish(recorder, "t.json");
	postgres_stop(server);
	calls = trace_select(trace, "X", "PQexec");
	queries = trace_select(trace, "X", "query");
	waits = trace_select(trace, "X", "reserve");
	assert_count(calls, 9);
	assert_count(queries, 9);
	assert_count(waits, 3);
	for (size_t i = 0; i < 3; i++) {
		json_t *call = json_array_get(calls, 3 * i + 1),
		       *query = json_array_get(queries, 3 * i + 1);

		assert_text(query_text(query), "SELECT pg_sleep(0.002)");
		assert_inside(call, json_array_get(waits, i));
		cr_assert(event_start(call) < event_start(query) &&
			  event_end(query) < event_end(json_array_get(waits, i)));
		cr_assert(has_state(trace, "Running", event_int(query, "tid"), query));
		cr_assert(has_state(trace, "Running", client->pid, call));
	}
	cr_assert_gt(trace_count(trace, "X", "Sleeping"), 0);
}
