/* The example of docs/libraries.md. */
#include "harness.h"

#define EXAMPLE "../../docs/examples/library/"

/* The player, in the direct lane, linked with a library that is built in `lane` with `flags`. */
static const char *player_build(enum lane lane, const char *flags)
{
	const char *library =
		FIXTURE(EXAMPLE "jitter.cc", lane, .name = "libjitter.so", .flags = flags);

	return FIXTURE(EXAMPLE "player.cc", DIRECT, .library = library);
}

LANE_TEST(library, its_spans_nest_in_those_of_its_host)
{
	struct trace *trace = RECORD("--", player_build(lane, "-DJITTER_TRACING"));
	const json_t *outer = json_array_get(trace_select(trace, "X", "Player::Receive"), 3);
	const json_t *inner = json_array_get(trace_select(trace, "X", "JitterBuffer::Add"), 3);

	cr_assert_str_eq(event_text(outer, "cat"), "player");
	cr_assert_str_eq(event_text(inner, "cat"), "jitter.buffer");
	assert_args(inner, "{'sequence':1,'bytes':7}");
	cr_assert_lt(event_start(outer), event_start(inner));
	cr_assert_lt(event_end(inner), event_end(outer));
	cr_assert_eq(trace_count(trace, "X", "JitterBuffer::Add::Release"), 2);
	assert_args(trace_only(trace, "I", "JitterBuffer::Add::Duplicate"), "{'sequence':2}");
	assert_totals(trace, 24, 0);
}

LANE_TEST(library, its_host_chooses_the_prefix)
{
	const char *player = player_build(
		lane,
		"-DJITTER_TRACING -DJITTER_TRACE_PREFIX=\"player.rtp.\" -DTRACEPROBE_CATEGORY_PREFIX=\"host.\"");
	struct trace *trace = RECORD("-c", "player.rtp,-player.rtp.buffer", "--", player);

	cr_assert_str_eq(event_text(trace_only(trace, NULL, NULL), "cat"), "player.rtp.loss");
}

TEST(library, without_its_define_it_has_no_probes)
{
	struct process *recorder =
		CLI_START("record", "-o", "t.json", "--", player_build(DIRECT, ""));
	struct trace *trace = record_finish(recorder, "t.json");

	cr_assert_str_eq(recorder->out.text, "frame 0\nframe 1\nframe 2\n");
	cr_assert_eq(trace_count(trace, "X", "Player::Receive"), 4);
	assert_totals(trace, 8, 0);
}
