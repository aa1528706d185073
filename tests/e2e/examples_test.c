/* The programs of docs/examples/api/. */
#include <libgen.h>

#include "harness.h"

static const char *example(const char *name)
{
	const char *folder = dirname((char *)format("%s", cli_path()));
	const char *path = format("%s/../docs/examples/api/%s", folder, name);

	require_program(path);
	return path;
}

LANE_TEST(examples, the_agent_prints_slow_spans_until_its_target_exits)
{
	struct process *target = puppet_start(FIXTURE("service.c", lane));

	require_privileges();
	struct process *agent = START(example("slow-requests"), target->id, "http", "400ms");

	process_await_error(agent, "watching");
	process_ask(target, "fast 7");
	process_ask(target, "slow 400");
	const char *line = process_read_line(agent);

	assert_contains(line, " ms handle i=7");
	cr_assert_geq(strtod(line, NULL), 400);
	process_finish(target);
	cr_assert_eq(text_count(process_expect(process_wait(agent), 0)->out.text, "\n"), 1);
}

TEST(examples, a_program_records_itself)
{
	require_privileges();
	process_expect(RUN(example("record-self"), "t.json"), 0);
	struct trace *trace = trace_load("t.json");

	cr_assert_eq(trace_count(trace, "X", "count_primes"), 4);
	assert_args(json_array_get(trace_select(trace, "C", "primes"), 3), "{'value':9592}");
	assert_totals(trace, 12, 0);
}
