/* A scope has its true duration, in whatever order and on whichever thread it ends. */
#include "harness.h"

/* Whether it is a span of its thread or an async one. */
static int64_t duration_of(const struct trace *trace, int64_t i)
{
	const json_t *events = trace_select(trace, NULL, "handle");

	for (size_t at = 0; at < json_array_size(events); at++) {
		const json_t *event = json_array_get(events, at);
		const json_t *end = json_array_get(events, at + 1);

		if (!event_arg(event, "i") || event_arg_int(event, "i") != i)
			continue;
		cr_assert_not(event_unfinished(event) || (end && event_unfinished(end)));
		if (!strcmp(event_text(event, "ph"), "X"))
			return event_end(event) - event_start(event);
		assert_text(event_text(end, "ph"), "e");
		return event_start(end) - event_start(event);
	}
	cr_assert_fail("no span %ld in %s", (long)i, json_show(events));
	return 0;
}

static struct trace *assert_true_durations(const char *program)
{
	struct process *recorder = CLI("record", "-o", "t.json", "--", program);
	struct trace *trace = record_finish(recorder, "t.json");
	const int64_t slack_ns = 20000;
	char *at = recorder->out.text;

	cr_assert_eq(text_count(at, "\n"), 3);
	for (int line = 0; line < 3; line++) {
		const int64_t i = strtol(at, &at, 10), least = strtol(at, &at, 10);
		const int64_t most = strtol(at, &at, 10), duration = duration_of(trace, i);

		cr_assert(duration > least - slack_ns && duration < most + slack_ns,
			  "span %ld has %ld ns, not %ld to %ld", (long)i, (long)duration,
			  (long)least, (long)most);
	}
	return trace;
}

LANE_TEST(fibers, each_scope_has_its_own_duration)
{
	cr_assert_eq(trace_count(assert_true_durations(FIXTURE("fibers.c", lane)), "X", "start"),
		     3);
}

LANE_TEST(fibers, so_it_has_from_clang)
{
	assert_true_durations(FIXTURE("fibers.c", lane, .compiler = "clang"));
}

TEST(fibers, so_it_has_unoptimised)
{
	assert_true_durations(FIXTURE("fibers.c", DIRECT, .flags = "-O0"));
}

LANE_TEST(fibers, so_it_has_in_a_coroutine)
{
	assert_true_durations(FIXTURE("coroutines.cc", lane, .flags = "-std=c++20"));
}

LANE_TEST(fibers, an_async_scope_is_never_a_span_of_its_thread)
{
	struct trace *trace =
		assert_true_durations(FIXTURE("coroutines.cc", lane, .compiler = "clang++",
					      .flags = "-std=c++20 -DSCOPE=TP_ASYNC_SCOPE"));

	cr_assert_eq(trace_count(trace, "b", "handle"), 3);
}
