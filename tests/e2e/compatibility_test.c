/* Programs and captures of each version stay readable. Their files are frozen. */
#include "harness.h"

static void assert_program(const json_t *events)
{
	assert_text(events_join(events, "ph"), "C C C I s X X b e");
	assert_text(events_join(events, "name"),
		    "count count count flow flow dynamic main async async");
	for (size_t i = 0; i < 3; i++)
		assert_args(json_array_get(events, i), format("{'value':%zu}", i));
	assert_args(json_array_get(events, 5),
		    "{'text':'plain','counted':'ab','i8':-1,'u64':'18446744073709551615',"
		    "'bool':true,'float':1.5,'double':0.1,'pointer':'0x10'}");
	assert_text(event_text(json_array_get(events, 6), "cat"), "old.app,old.group");
	assert_args(json_array_get(events, 6), "{'argc':1}");
	assert_json(json_object_get(json_array_get(events, 7), "id2"), "{'local':'0x10'}");
}

#ifdef __x86_64__
LANE_TEST(compatibility, a_version_1_program_is_traced)
{
	const char *source = lane == DIRECT ? "version1/direct.s" : "version1/buffered.s";

	assert_program(trace_select(RECORD("--", FIXTURE(source, lane)), NULL, NULL));
}

/* Whichever comes first, the linker takes the pool from that. */
LANE_TEST(compatibility, so_is_one_of_version_2_that_is_linked_with_it)
{
	const char *sources = lane == DIRECT ? "version2/direct.s version1/direct.s"
					     : "version1/buffered.s version2/buffered.s";
	struct trace *trace = RECORD("--", FIXTURE(sources, lane));
	const json_t *span = trace_only(trace, "b", "span");

	assert_args(trace_only(trace, "X", "scope"), "{'text':'plain'}");
	assert_args(trace_only(trace, "b", "async scope"), "{'a':1,'b':2}");
	assert_args(span, "{'c':3}");
	assert_text(event_text(span, "track"), "track");
	cr_assert_eq(event_start(trace_only(trace, "e", "span")) - event_start(span), 5);
	assert_args(trace_only(trace, "X", "main"), "{'argc':1}");
	assert_totals(trace, 5 + 9, 0);
}
#endif

TEST(compatibility, a_version_1_capture_is_converted)
{
	const char *capture = source_path("tests/fixtures/version1/capture.tpr");

	process_expect(CLI("convert", capture, "-o", "t.json"), 0);
	struct trace *trace = trace_load("t.json");
	const json_t *events = trace_select(trace, NULL, NULL);
	const json_t *mains = trace_select(trace, "X", "main");

	assert_totals(trace, 18, 0);
	assert_count(mains, 2);
	for (size_t i = 0; i < 2; i++) {
		const json_t *span = json_array_get(mains, i);

		assert_program(events_with(events, "pid", event_int(span, "pid")));
		assert_text(trace_thread_name(trace, span), i ? "buffered" : "direct");
	}
}
