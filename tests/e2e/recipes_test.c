/* Runs the commands of docs/recipes.md, and the examples of docs/library.md. */
#include <libgen.h>
#include <string.h>

#include "series.h"

#define FENCE "\n```sh\n"
#define RECIPES 10

static const char *recipes(void)
{
	return file_read(source_path("docs/recipes.md"), NULL);
}

static const char *cli_folder(void)
{
	return dirname((char *)format("%s", cli_path()));
}

static struct process *start_busy_server(enum lane lane)
{
	struct process *server = puppet_start(FIXTURE("service.c", lane, .name = "server"));

	require_privileges();
	process_ask(server, "busy");
	return server;
}

/* Runs the block under that heading, with $PID a busy server. */
static struct process *follow(const char *heading)
{
	const char *section = strstr(recipes(), format("\n## %s\n", heading));
	struct process *server = start_busy_server(DIRECT);

	cr_assert(section, "no recipe \"%s\"", heading);
	const char *block = strstr(section, FENCE) + strlen(FENCE);
	const char *script = format("%.*s", (int)(strstr(block, "\n```") - block), block);

	return process_expect(RUN("env", format("PATH=%s:%s", cli_folder(), getenv("PATH")),
				  format("PID=%d", server->pid), "sh", "-ec", script),
			      0);
}

static void assert_all_slow(const struct trace *trace)
{
	const json_t *span;
	size_t i;

	cr_assert_gt(trace_count(trace, "X", "handle"), 0);
	json_array_foreach(trace_select(trace, "X", NULL), i, span)
		cr_assert(event_unfinished(span) ||
			  event_end(span) - event_start(span) >= 50000000);
}

TEST(recipes, each_has_a_test)
{
	cr_assert_eq(text_count(recipes(), FENCE), RECIPES);
}

TEST(recipes, take_a_look)
{
	assert_contains(follow("See where a running server spends its time")->out.text, "query");
	cr_assert_gt(trace_count(trace_load("look.json"), "X", "handle"), 0);
}

TEST(recipes, only_slow_requests)
{
	follow("Keep only the slow requests");
	assert_all_slow(trace_load("slow.json"));
}

TEST(recipes, live_tail)
{
	assert_contains(follow("Watch slow requests as they happen")->out.text, "handle");
}

TEST(recipes, flight_recorder)
{
	follow("Catch what led up to a slow request");
	trace_only(trace_load("incident-1.json"), "I", "trigger");
}

TEST(recipes, snapshot)
{
	follow("Save the last moments when an alert fires");
	cr_assert_gt(trace_count(trace_load("alert-1.json"), "X", "handle"), 0);
}

TEST(recipes, bounded_disk)
{
	follow("Record for days in bounded disk space");
	cr_assert_gt(trace_load("day-1.json.gz")->hits, 0);
}

TEST(recipes, borrow_a_category)
{
	assert_contains(follow("Turn on more detail for a moment")->out.text, " db\n");
	struct trace *trace = trace_load("detail.json");

	cr_assert(trace_count(trace, "X", "query") && trace_count(trace, "X", "handle"));
}

TEST(recipes, start_paused)
{
	follow("Record only one phase of a load test");
	cr_assert_gt(trace_load("phase.json")->hits, 0);
}

TEST(recipes, sample_and_convert)
{
	follow("Trace a very busy process");
	cr_assert_gt(trace_count(trace_load("busy.json"), "X", "handle"), 0);
}

TEST(recipes, into_a_program)
{
	cr_assert_gt(strtol(follow("Feed events to another program")->out.text, NULL, 10), 0);
}

static const char *example(const char *name)
{
	const char *path = format("%s/../docs/examples/api/%s", cli_folder(), name);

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
