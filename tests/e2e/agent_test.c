/* What is particular to the agent engine. The other programs here run on it too. */
#include <sys/stat.h>
#include <unistd.h>

#include "named.h"

#define MANY 20000
#define STEPS(lane, ...) RECORD("--", guest_build(lane), __VA_ARGS__)

static const char *guest_build(enum lane lane)
{
	use_agent();
	FIXTURE("plugin.c", lane, .name = "plugin.so");
	return FIXTURE("guest.c", lane);
}

static const char *texts_of(const struct trace *trace, const char *name, const char *key)
{
	const json_t *events = trace_select(trace, "I", name);
	const char *all = "";

	for (size_t i = 0; i < json_array_size(events); i++)
		all = format("%s%s%s", all, i ? " " : "",
			     json_string_value(event_arg(json_array_get(events, i), key)));
	return all;
}

static void assert_ticks(const struct trace *trace, size_t count)
{
	assert_sequence(trace_select(trace, "I", "tick"), 0, count);
	cr_assert_eq(trace->lost, 0);
}

LANE_TEST(choice, with_no_privileges_it_is_the_agent_and_one_line_says_so)
{
	struct process *recorder =
		CLI_AS_NOBODY("", "record", "-o", "t.json", "--", FIXTURE("guest.c", lane), "many");

	assert_ticks(record_finish(recorder, "t.json"), MANY);
	cr_assert(recorder->chose_agent);
}

TEST(choice, what_only_bpf_can_do_is_refused_before_anything_runs)
{
	assert_refused(CLI_AS_NOBODY("", "record", "-c", "kernel.sched", "--", "touch", "ran"), 1,
		       "kernel.sched needs BPF");
	assert_refused(CLI_AS_NOBODY("", "record", "--function", "main", "--", "touch", "ran"), 1,
		       "--function needs BPF");
	assert_refused(CLI_AS_NOBODY("", "record", "--comm", "sh"), 1, "need the BPF engine");
	cr_assert_not(file_exists("ran"));
}

LANE_TEST(choice, with_privileges_the_kernel_joins_the_same_trace_even_later)
{
	const char *program = FIXTURE("guest.c", lane);

	require_bpf();
	struct process *recorder = NAMED_START("--engine", "agent", "-o", "t.json", "--", program);

	process_read_line(recorder);
	process_ask(recorder, "tick");
	process_expect(CLI("ctl", session_name(), "add", "kernel.syscall"), 0);
	process_ask(recorder, "tick");
	struct trace *trace = record_finish(recorder, "t.json");

	assert_ticks(trace, 2);
	cr_assert_eq(trace_count(trace, "X", "write"), 1);
}

LANE_TEST(choice, beside_a_bpf_session_both_get_all_or_the_later_is_refused)
{
	const char *program = FIXTURE("guest.c", lane);

	require_bpf();
	for (int agent_is_first = 0; agent_is_first < 2; agent_is_first++) {
		struct process *target =
			START("env", format("LD_PRELOAD=%s", agent_path()), program);

		process_read_line(target);
#ifdef __aarch64__
		if (!agent_is_first) {
			assert_refused(CLI("record", "--engine", "bpf", "-p", target->id), 1,
				       "has the agent");
			continue;
		}
#endif
		struct process *first = RECORD_START("--engine", agent_is_first ? "agent" : "bpf",
						     "-p", target->id, "-o", "1.json");
		struct process *later =
			CLI_START("record", "--engine", agent_is_first ? "bpf" : "agent", "-p",
				  target->id, "-o", "2.json");

		process_await_error(later, "\n");
		process_ask(target, "many");
		if (strstr(later->err.text, "traceprobe: recording"))
			assert_ticks(record_stop(later, "2.json"), MANY);
		else
			assert_refused(later, 1, "agent");
		assert_ticks(record_stop(first, "1.json"), MANY);
	}
}

TEST(choice, a_second_session_joins_a_batch_that_is_half_full)
{
	struct process *target = puppet_start(guest_build(BUFFERED));
	struct process *first = RECORD_START("-p", target->id, "-o", "1.json");
	struct process *second = NAMED_START("--paused", "-p", target->id, "-o", "2.json");

	process_ask(target, "many");
	process_expect(CLI("ctl", session_name(), "resume"), 0);
	process_ask(target, "many");
	assert_sequence(trace_select(record_stop(second, "2.json"), "I", "tick"), MANY, MANY);
	assert_ticks(record_stop(first, "1.json"), 2 * MANY);
}

TEST(reach, a_process_with_no_agent_is_told_how_to_get_one)
{
	struct process *target = START("env", "-u", "LD_PRELOAD", FIXTURE("guest.c", DIRECT));

	process_read_line(target);
	assert_refused(CLI("record", "--engine", "agent", "-p", target->id), 1,
		       "LD_PRELOAD=$(traceprobe agent)");
}

TEST(reach, so_is_a_static_program_and_a_setuid_one)
{
	const char *fixed = FIXTURE("puppet.c", DIRECT, .flags = "-static");
	const char *raised = guest_build(DIRECT);

	assert_refused(CLI("record", "--", fixed, "tick 1"), 1, "traceprobe-agent");
	assert_contains(CLI("record", "--", "sh", "-c", "$0 'tick 1'; true", fixed)->err.text,
			"is a static program");
	require_privileges();
	cr_assert(!chown(raised, 65534, 65534) && !chmod(raised, 04755));
	assert_refused(CLI("record", "--", raised, "tick"), 1, "setuid");
}

LANE_TEST(reach, a_static_program_that_links_the_agent_is_recorded)
{
	const char *agent = agent_build("gcc", "agent.o", "-r -DAGENT_STATIC");
	const char *program = FIXTURE("puppet.c", lane, .flags = "-static", .library = agent);

	use_agent();
	assert_ticks(RECORD("-c", "app", "--", program, "tick 5"), 5);
	struct process *target = puppet_start(program);
	struct process *recorder = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");

	process_ask(target, "tick 7");
	assert_ticks(record_stop(recorder, "t.json"), 7);
}

TEST(reach, another_user_is_kept_out)
{
	const char *program = guest_build(DIRECT);

	require_privileges();
	struct process *target = puppet_start(program);

	assert_refused(CLI_AS_NOBODY("", "record", "-p", target->id), 1,
		       "only root and its own user");
	assert_text(process_ask(target, "enabled"), "0");
	assert_text(RUN("sh", "-c", "ls /proc/$0/fd /proc/$0/task | wc -w", target->id)->out.text,
		    "6\n");
	assert_text(RUN("awk", format("$5 == %d { print $3 }", target->pid), "/proc/sysvipc/shm")
			    ->out.text,
		    "1600\n");
}

LANE_TEST(reach, every_way_to_run_a_program_brings_the_agent_with_no_environment)
{
	assert_totals(STEPS(lane, "runs"), 9, 0);
}

TEST(reach, a_library_that_does_not_tell_of_its_load_is_admitted)
{
	const char *program = guest_build(DIRECT);

	FIXTURE("plugin.c", DIRECT, .name = "bare.so", .flags = "-nostartfiles");
	struct process *recorder = CLI_START("record", "-o", "t.json", "--", program, "keep");

	trace_only(record_finish(recorder, "t.json"), "I", "attached late");
	assert_contains(recorder->err.text, "may be missing");
}

LANE_TEST(reach, a_program_of_musl_takes_the_same_library)
{
	require_program("musl-gcc");
	const char *program = FIXTURE("guest.c", lane, .compiler = "musl-gcc");

	use_agent();
	struct trace *trace = RECORD("--", program, "runs", "texts", "registers", "libc_fork");

	assert_text(texts_of(trace, "say", "text"), "literal stack heap heap mapped");
	assert_totals(trace, 9 + 5 + 500 + 2 * MANY, 0);
}

LANE_TEST(guest, leaves_the_registers_the_red_zone_errno_and_the_signals)
{
	const json_t *events = trace_select(STEPS(lane, "registers"), "I", "mix");

	assert_count(events, 500);
	cr_assert_eq(event_arg_int(json_array_get(events, 9), "n"), 80);
	cr_assert_eq(event_arg_int(json_array_get(events, 9), "big"), 0x123456789abc);
}

/* These would clobber vector registers, or tie the library to one libc. */
TEST(guest, calls_nothing_that_the_compiler_thought_of)
{
	require_program("nm");
	const char *imports = output_of(RUN("nm", "-D", "--undefined-only", agent_path()));

	assert_contains(imports, " dl_iterate_phdr\n");
	for (const char *const *name = ARGV(" memcpy", " str", "__tls_get_addr", "_chk", "@");
	     *name; name++)
		cr_assert_null(strstr(imports, *name), "%s", imports);
}

TEST(guest, reads_a_text_anywhere_and_none_that_has_become_unreadable)
{
	assert_text(texts_of(STEPS(DIRECT, "texts", "thread_texts", "bad_texts"), "say", "text"),
		    "literal stack heap heap mapped heap heap ok <unreadable> ok <unreadable> ok "
		    "<unreadable>");
}

TEST(guest, goes_on_after_handlers_have_jumped_out_of_its_events)
{
	assert_ticks(STEPS(DIRECT, "leaps", "many"), MANY);
}

LANE_TEST(guest, a_child_of_either_kind_of_fork_runs_beside_its_parent)
{
	struct trace *trace = STEPS(lane, "tick", "libc_fork", "raw_fork");
	const json_t *ticks = trace_select(trace, "I", "tick");

	assert_sequence(events_with(ticks, "pid", event_int(json_array_get(ticks, 0), "pid")), 0,
			1 + 2 * MANY);
	assert_totals(trace, 1 + 4 * MANY, 0);
}

TEST(guest, the_event_of_a_vfork_child_is_its_own)
{
	struct trace *trace = STEPS(DIRECT, "tick", "borrow", "tick");
	const json_t *ticks = trace_select(trace, "I", "tick");
	const int64_t pid = event_int(json_array_get(ticks, 0), "pid");

	assert_count(events_with(ticks, "pid", pid), 2);
	cr_assert_neq(event_int(trace_only(trace, "I", "say"), "pid"), pid);
}

LANE_TEST(guest, survives_closed_descriptors_a_chroot_and_dropped_privileges)
{
	const char *program = guest_build(lane);

	require_privileges();
	struct trace *trace =
		RECORD("--", program, "close_all", "new_network", "drop", "load", "many");

	assert_ticks(trace, MANY);
	assert_text(texts_of(trace, "plugin", "when"), "load unload");
	assert_totals(RECORD("--", program, "jail", "drop", "load", "libc_fork"), 2 + 2 * MANY, 0);
}

LANE_TEST(guest, is_switched_in_a_process_that_may_no_longer_be_debugged)
{
	struct process *recorder =
		NAMED_START("-c", "plugin", "-o", "t.json", "--", guest_build(lane));

	process_read_line(recorder);
	process_ask(recorder, "hide");
	process_ask(recorder, "close_all");
	process_expect(CLI("ctl", session_name(), "add", "app"), 0);
	process_ask(recorder, "many");
	assert_ticks(record_finish(recorder, "t.json"), MANY);
}

LANE_TEST(guest, makes_no_call_that_a_filter_would_punish)
{
	struct trace *trace = STEPS(lane, "confine", "load", "libc_fork", "texts");

	assert_text(texts_of(trace, "plugin", "when"), "load unload");
	assert_text(texts_of(trace, "say", "text"), lane == DIRECT
							    ? "literal stack heap heap <unreadable>"
							    : "literal stack heap heap mapped");
	assert_totals(trace, 2 + 2 * MANY + 5, 0);
}

LANE_TEST(guest, attaches_to_a_process_that_is_confined_already)
{
	struct process *target = puppet_start(guest_build(lane));

	process_ask(target, "confine");
	struct process *recorder = RECORD_START("-p", target->id, "-o", "t.json");

	process_ask(target, "many");
	process_send(target, "die");
	assert_ticks(record_finish(recorder, "t.json"), MANY);
}

TEST(guest, has_no_thread_that_would_forbid_a_user_namespace)
{
	const char *program = guest_build(DIRECT);

	if (RUN("env", "-u", "LD_PRELOAD", program, "new_user")->status)
		test_skip("it needs user namespaces");
	assert_totals(RECORD("--", program, "tick", "new_user", "load", "tick"), 4, 0);
}

LANE_TEST(guest, in_another_pid_namespace_has_the_pid_that_we_see)
{
	const char *program = guest_build(lane);

	require_privileges();
	const json_t *ticks = trace_select(
		RECORD("--", "unshare", "--pid", "--fork", program, "tick"), "I", "tick");

	assert_count(ticks, 1);
	cr_assert_gt(event_int(json_array_get(ticks, 0), "pid"), 1);
}

TEST(guest, one_that_cannot_reach_us_is_named)
{
	const char *program = guest_build(DIRECT);

	require_privileges();
	assert_contains(CLI("record", "--", "unshare", "--net", program, "tick")->err.text,
			"its agent never reached us");
}

#ifdef __x86_64__
TEST(guest, does_without_the_cycle_counter)
{
	assert_ticks(STEPS(DIRECT, "tick", "no_counter", "many"), 1 + MANY);
}
#endif

TEST(guest, gets_its_code_back_when_the_collector_is_killed)
{
	struct process *target = puppet_start(guest_build(DIRECT));

	record_stop(RECORD_START("-p", target->id, "-o", "t.json"), "t.json");
	const char *off = process_ask(target, "code");
	struct process *recorder = RECORD_START("-p", target->id, "-o", "t.json");

	cr_assert_str_neq(process_ask(target, "code"), off);
	process_ask(target, "confine");
	cr_assert_eq(kill(-recorder->pid, SIGKILL), 0);
	for (uint64_t deadline = 0; strcmp(process_ask(target, "code"), off) != 0;)
		test_retry(&deadline, "the site to be a nop");
	assert_text(process_ask(target, "enabled"), "0");
}

LANE_TEST(guest, where_code_cannot_be_patched_only_direct_sites_are_missing_and_named)
{
	struct process *target = puppet_start(guest_build(lane));

	process_ask(target, "freeze");
	struct process *recorder = RECORD_START("-p", target->id, "-o", "t.json");

	process_ask(target, "many");
	process_ask(target, "registers");
	process_send(target, "die");
	assert_totals(record_finish(recorder, "t.json"), lane == DIRECT ? 0 : MANY + 500, 0);
	cr_assert_eq(text_count(recorder->err.text, "the direct sites of"), lane == DIRECT);
}

static void assert_runs_under(struct process *recorder)
{
	struct trace *trace = record_finish(recorder, "t.json");

	assert_text(texts_of(trace, "say", "text"), "literal stack heap heap mapped heap heap");
	assert_totals(trace, 7 + 2 + MANY, 0);
}

#define RECORD_UNDER(...) \
	CLI_START("record", "-o", "t.json", "--", __VA_ARGS__, "texts", "thread_texts", "load", \
		  "many")

LANE_TEST(tools, valgrind_finds_no_fault)
{
	const char *program = guest_build(lane);

	require_program("valgrind");
	assert_runs_under(RECORD_UNDER("valgrind", "-q", "--error-exitcode=9", program));
}

LANE_TEST(tools, nor_do_the_sanitizers)
{
	const char *address = FIXTURE("guest.c", lane, .name = "a", .flags = "-fsanitize=address");
	const char *thread = FIXTURE("guest.c", lane, .name = "t", .flags = "-fsanitize=thread");

	guest_build(lane);
#ifdef __aarch64__
	if (lane == DIRECT)
		test_skip("a sanitizer leaves no room within a jump of a library");
#endif
	assert_runs_under(RECORD_UNDER(address));
	assert_runs_under(RECORD_UNDER("setarch", "-R", thread));
}

/* An arm64 site has one nop, which gdb and the agent cannot share. */
#ifdef __x86_64__
#define GDB_STOP "tbreak -probe-stap app:instant"
#else
#define GDB_STOP "tbreak main"
#endif

TEST(tools, gdb_stops_at_a_site_and_goes_on)
{
	const char *program = guest_build(DIRECT);

	require_program("gdb");
	struct process *recorder = RECORD_UNDER("gdb", "-batch", "-nx", "-ex", GDB_STOP, "-ex",
						"run", "-ex", "continue", "--args", program);

	assert_runs_under(recorder);
	assert_contains(recorder->out.text, "Temporary breakpoint 1");
}
