/* Each macro gives the event that it promises. */
#include <unistd.h>

#include "tour.h"

static struct trace *record_kinds(enum lane lane, const char *category)
{
	return RECORD("-c", category, "--", FIXTURE("kinds.c", lane));
}

static void assert_before(const json_t *first, const json_t *second)
{
	cr_assert_lt(event_end(first), event_start(second), "%s is not before %s", json_show(first),
		     json_show(second));
}

LANE_TEST(events, every_type_of_argument_keeps_its_value)
{
	assert_tour(RECORD("--", FIXTURE("tour.c tour_values.c", lane)));
}

LANE_TEST(events, a_scope_ends_however_its_block_is_left)
{
	struct trace *trace = record_kinds(lane, "scope");
	const char *const ways[] = { "return", "break", "goto" };

	for (size_t i = 0; i < 3; i++) {
		const json_t *span = trace_only(trace, "X", ways[i]);

		assert_args(span, "{}");
		assert_before(span, trace_only(trace, "I", format("after %s", ways[i])));
	}
	assert_inside(trace_only(trace, "X", "inner"), trace_only(trace, "X", "goto"));
	assert_inside(trace_only(trace, "I", "inside"), trace_only(trace, "X", "inner"));
	assert_totals(trace, 4 * 2 + 6, 0);
}

LANE_TEST(events, an_end_closes_the_innermost_begin_and_adds_its_arguments)
{
	struct trace *trace = record_kinds(lane, "manual");
	const json_t *outer = trace_only(trace, "X", "outer");
	const json_t *inner = trace_only(trace, "X", "inner");

	assert_args(outer, "{'from':1,'to':2}");
	assert_args(inner, "{}");
	assert_inside(trace_only(trace, "I", "in both"), inner);
	assert_before(inner, trace_only(trace, "I", "in outer"));
	assert_inside(trace_only(trace, "I", "in outer"), outer);
}

LANE_TEST(events, a_span_that_outlives_its_parent_is_cut_and_marked)
{
	struct trace *trace = record_kinds(lane, "crossed");

	assert_args(trace_only(trace, "X", "first"), "{'closed':'a'}");
	assert_args(trace_only(trace, "X", "second"), "{'unfinished':true}");
	assert_totals(trace, 4, 0);
}

LANE_TEST(events, counters_leave_out_what_is_not_finite)
{
	struct trace *trace = record_kinds(lane, "counter");
	const json_t *counters = trace_select(trace, "C", NULL);
	const char *const values[] = { "-1", "0", "1", "0.5", "-2.25" };

	assert_text(events_join(counters, "name"), "whole whole whole real real");
	for (size_t i = 0; i < 5; i++)
		assert_json(event_arg(json_array_get(counters, i), "value"), values[i]);
	assert_totals(trace, 7, 0);
}

LANE_TEST(events, an_async_span_crosses_threads)
{
	struct trace *trace = record_kinds(lane, "async");
	const json_t *begins = trace_select(trace, "b", "request");

	assert_count(begins, 2);
	for (size_t i = 0; i < 2; i++) {
		const json_t *begin = json_array_get(begins, i);
		const json_t *step = json_array_get(trace_select(trace, "n", "request"), i);
		const json_t *end = json_array_get(trace_select(trace, "e", "request"), i);

		assert_json(json_object_get(begin, "id2"), "{'local':'0xbeef'}");
		assert_args(begin, "{'path':'/a'}");
		assert_args(step, "{'step':1}");
		assert_args(end, "{'status':200}");
		assert_before(begin, step);
		assert_before(step, end);
		cr_assert_neq(event_int(begin, "tid"), event_int(end, "tid"));
		cr_assert(
			event_unfinished(
				json_array_get(trace_select(trace, "b", "abandoned"), i)) ||
			event_unfinished(json_array_get(trace_select(trace, "e", "abandoned"), i)));
	}
	assert_totals(trace, 8, 0);
}

LANE_TEST(events, a_flow_id_can_be_used_again_after_its_end)
{
	struct trace *trace = record_kinds(lane, "flow");
	const json_t *begins = trace_select(trace, "s", "hop");

	assert_count(begins, 2);
	assert_text(events_join(trace_select(trace, "t", "hop"), "id"), events_join(begins, "id"));
	assert_text(events_join(trace_select(trace, "f", "hop"), "id"), events_join(begins, "id"));
	assert_totals(trace, 6, 0);
}

LANE_TEST(events, templates_lambdas_temporaries_and_exceptions_work)
{
	struct trace *trace = RECORD("--", FIXTURE("language.cc", lane, .flags = "-std=c++17"));

	assert_language(trace);
	assert_args(trace_only(trace, "I", "view"), "{'value':'bcd'}");
}

LANE_TEST(events, threads_keep_their_own_order)
{
	struct trace *trace =
		RECORD("-c", "app", "--", FIXTURE("puppet.c", lane), "threads 4 5000");
	const json_t *ticks = trace_select(trace, "I", "tick");

	for (size_t i = 0; i < json_array_size(ticks); i++) {
		const json_t *tick = json_array_get(ticks, i);

		if (!event_arg_int(tick, "i"))
			assert_sequence(events_with(ticks, "tid", event_int(tick, "tid")), 0, 5000);
	}
	assert_count(ticks, 20000);
	assert_totals(trace, 20000, 0);
}

TEST(events, the_metadata_names_the_host)
{
	struct trace *trace = RECORD("-c", "app", "--", FIXTURE("puppet.c", DIRECT), "tick 1");
	char host[256];

	cr_assert_eq(gethostname(host, sizeof(host)), 0);
	assert_contains(json_show(json_object_get(trace->root, "metadata")),
			format("\"%s\"", host));
}
