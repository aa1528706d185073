/* docs/recipes.md. */
#include <stdlib.h>

#include "section.h"
#include "user.h"

#define RECIPE(name, heading) SECTION_TEST(recipes, name, "docs/recipes.md", heading)

/* Runs the recipe with $PID a busy server, and returns what it printed. */
static const char *follow(void)
{
	struct process *server = puppet_start(server_build());

	process_ask(server, "busy");
	setenv("PID", server->id, 1);
	user_become_root();
	return shell(block("sh"));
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

RECIPE(take_a_look, "See where a running server spends its time")
{
	assert_contains(follow(), "query");
	cr_assert_gt(trace_count(trace_load("look.json"), "X", "handle"), 0);
}

RECIPE(only_slow_requests, "Keep only the slow requests")
{
	follow();
	assert_all_slow(trace_load("slow.json"));
}

RECIPE(live_tail, "Watch slow requests as they happen")
{
	assert_contains(follow(), "handle");
}

RECIPE(flight_recorder, "Catch what led up to a slow request")
{
	follow();
	trace_only(trace_load("incident-1.json"), "I", "trigger");
}

RECIPE(snapshot, "Save the last moments when an alert fires")
{
	follow();
	cr_assert_gt(trace_count(trace_load("alert-1.json"), "X", "handle"), 0);
}

RECIPE(bounded_disk, "Record for days in bounded disk space")
{
	follow();
	int64_t hits = trace_load("day-1.json.gz")->hits;

	cr_assert_gt(hits, 0);
	shell("mv day-1.json.gz day-3.json.gz");
	hits += RECORD("-d", "200ms", "-p", getenv("PID"))->hits;
	shell("gzip <trace.json >day-4.json.gz");
	shell(quoted("traceprobe convert"));
	assert_totals(trace_load("both.json"), hits, 0);
}

RECIPE(borrow_a_category, "Turn on more detail for a moment")
{
	assert_contains(follow(), " db\n");
	struct trace *trace = trace_load("detail.json");

	cr_assert(trace_count(trace, "X", "query") && trace_count(trace, "X", "handle"));
}

RECIPE(start_paused, "Record only one phase of a load test")
{
	follow();
	cr_assert_gt(trace_load("phase.json")->hits, 0);
}

RECIPE(sample_and_convert, "Trace a very busy process")
{
	follow();
	cr_assert_gt(trace_count(trace_load("busy.json"), "X", "handle"), 0);
}

RECIPE(into_a_program, "Feed events to another program")
{
	cr_assert_gt(strtol(follow(), NULL, 10), 0);
}
