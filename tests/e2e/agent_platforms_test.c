/* The agent as other compilers build it, for another libc and another machine. */
#include "harness.h"

#define CROSS "aarch64-linux-gnu-gcc"

/* An emulator sees no change to code that it has run, so the sites are patched before they have. */
static void assert_records(const char *const *argv, enum lane lane, bool sees_loads)
{
	struct process *target = process_start(argv);

	process_read_line(target);
	struct process *recorder =
		RECORD_START("--engine", "agent", "-p", target->id, "-o", "t.json");

	for (const char *const *step = ARGV("texts", "registers", "load", "many"); *step; step++)
		process_ask(target, *step);
	if (lane == DIRECT)
		process_ask(target, "bad_texts");
	process_send(target, "die");
	struct trace *trace = record_finish(recorder, "t.json");
	const json_t *said = trace_select(trace, "I", "say");
	const json_t *mixed = json_array_get(trace_select(trace, "I", "mix"), 9);

	assert_sequence(trace_select(trace, "I", "tick"), 0, 20000);
	assert_args(json_array_get(said, 4), "{'text':'mapped'}");
	cr_assert_eq(event_arg_int(mixed, "n"), 80);
	cr_assert_eq(event_arg_int(mixed, "big"), 0x123456789abc);
	/* Where its constructor is missed, the trace says so. */
	cr_assert_eq(trace_count(trace, "I", "plugin"), sees_loads ? 2 : 0);
	cr_assert_eq(trace_count(trace, "I", "attached late"), !sees_loads);
	if (lane == DIRECT)
		assert_args(json_array_get(said, 10), "{'text':'<unreadable>'}");
	cr_assert_eq(trace->lost, 0);
}

static const char *preload(const char *compiler, const char *flags)
{
	require_compiler(compiler);
	return format("LD_PRELOAD=%s",
		      agent_build(compiler, "agent.so", format("-Wl,-z,now %s", flags)));
}

static const char *guest_build(const char *compiler, enum lane lane)
{
	FIXTURE("plugin.c", lane, .compiler = compiler, .name = "plugin.so");
	return FIXTURE("guest.c", lane, .compiler = compiler);
}

LANE_TEST(agent_platforms, clang)
{
	const char *agent = preload("clang", "");

	assert_records(ARGV("env", agent, guest_build("clang", lane)), lane, true);
}

LANE_TEST(agent_platforms, musl)
{
	const char *agent = preload("musl-gcc", "");

	assert_records(ARGV("env", agent, guest_build("musl-gcc", lane)), lane, false);
}

#ifdef __x86_64__
LANE_TEST(agent_platforms, arm64)
{
	const char *agent = preload(CROSS, "-mno-outline-atomics");
	const char *program = guest_build(CROSS, lane);

	require_program("qemu-aarch64");
	/* The emulator's counter is not ours. */
	cr_assert_eq(setenv("TRACEPROBE_AVOID", "cycles", 1), 0);
	assert_records(ARGV("env", "-u", "LD_PRELOAD", "qemu-aarch64", "-L",
			    "/usr/aarch64-linux-gnu", "-E", agent, program),
		       lane, true);
}
#endif
