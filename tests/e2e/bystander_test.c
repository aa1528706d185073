/* Breakpoints are only in traced processes, and as far as the kernel allows only at selected sites.
 */
#include <stdlib.h>

#include "named.h"
#include "stack_text.h"
#include "support/clock.h"

/* A breakpoint makes a page of code the process's own. This counts those of the matching files. */
static long patched_kib(const char *pid, const char *files)
{
	const char *script =
		"/^[0-9a-f]+-/ { is_code = $2 ~ /x/ && $6 ~ files; seen += is_code }"
		"/^Anonymous:/ && is_code { kib += $2 } END { print seen ? kib + 0 : -1 }";

	return strtol(process_expect(RUN("awk", "-v", format("files=%s", files), script,
					 format("/proc/%s/smaps", pid)),
				     0)
			      ->out.text,
		      NULL, 10);
}

#define SYSTEM_FILES "/(ld-|libc[.-])"

static bool holds_at_system_calls(void)
{
	return strstr(CLI("doctor")->out.text, "is held with no breakpoint");
}

static void require_holds(void)
{
	require_bpf();
	if (!holds_at_system_calls())
		test_skip("this kernel cannot hold a thread at a system call");
}

static void assert_strangers_keep_their_libc(void)
{
	const char *program = FIXTURE("unruly.c", DIRECT), *other = FIXTURE("host.c", DIRECT);
	struct process *older = puppet_start(other);

	require_bpf();
	struct process *recorder =
		RECORD_START("-o", "t.json", "--", "sh", "-c", "\"$0\"; true", program);

	process_read_line(recorder);
	process_ask(recorder, "children 8");
	cr_assert_eq(patched_kib(older->id, SYSTEM_FILES), 0);
	cr_assert_eq(patched_kib(puppet_start(other)->id, SYSTEM_FILES), 0);
	assert_totals(record_finish(recorder, "t.json"), 8, 0);
}

TEST(bystander, has_no_byte_of_ours_in_its_loader_or_libc)
{
	assert_strangers_keep_their_libc();
}

TEST(bystander, has_none_either_where_gates_must_be_inherited)
{
	setenv("TRACEPROBE_AVOID", format("%s,holds", getenv("TRACEPROBE_AVOID") ?: ""), 1);
	assert_strangers_keep_their_libc();
}

LANE_TEST(bystander, a_copy_of_the_program_is_untouched_or_once_many_need_the_file_is_named)
{
	const char *program = FIXTURE("unruly.c", lane);
	struct process *copy = puppet_start(program);

	require_holds();
	struct process *recorder = RECORD_START("-o", "t.json", "--", program);

	process_read_line(recorder);
	process_ask(recorder, "children 2");
	assert_text(process_ask(recorder, "enabled"), "1");
	assert_text(process_ask(copy, "enabled"), "0");
	cr_assert_eq(patched_kib(copy->id, "unruly"), 0);
	process_ask(recorder, "children 10");
	process_await_error(recorder, format("until the session ends (pid %s)", copy->id));
	process_ask(copy, "tick");
	process_ask(recorder, "tick");
	assert_totals(record_finish(recorder, "t.json"), 13, 0);
	assert_text(process_ask(copy, "enabled"), "0");
}

LANE_TEST(bystander, a_child_that_is_not_followed_is_rid_of_what_it_inherits)
{
	struct process *target = puppet_start(FIXTURE("unruly.c", lane));

	require_bpf();
	require_fast_detach();
	struct process *recorder = RECORD_START("-p", target->id, "-o", "t.json");

	assert_text(process_ask(target, "enabled"), "1");
	process_ask(target, "fork");
	for (uint64_t deadline = 0; strcmp(process_ask(target, "enabled"), "0") != 0;)
		test_retry(&deadline, "TP_ENABLED to go false in the child");
	process_ask(target, "tick");
	assert_totals(record_stop(recorder, "t.json"), 0, 0);
}

static bool hooks_every_call(const struct process *recorder)
{
	return strstr(
		RUN("grep", "-rhs", "^tp_name:", format("/proc/%s/fdinfo", recorder->id))->out.text,
		"sys_exit");
}

TEST(bystander, calls_pass_no_hook_for_stacks_alone_until_a_target_loads_code)
{
	const char *plugin = FIXTURE("plugin.c", DIRECT, .name = "naps.so", .flags = "-DNAPS");
	struct process *host = puppet_start(FIXTURE("host.c", DIRECT));

	require_holds();
	struct process *recorder =
		RECORD_START("-c", "kernel.cpu,kernel.wait", "-p", host->id, "-o", "t.json");

	cr_assert_not(hooks_every_call(recorder));
	process_ask(host, format("load %s", plugin));
	for (uint64_t deadline = 0; !hooks_every_call(recorder);)
		test_retry(&deadline, "the hook");
	const json_t *nap = wait_through(record_stop(recorder, "t.json"), "Sleeping", " usleep ");

	assert_contains(stack_text(nap, "stack"), " usleep plugin_fire ");
}

LANE_TEST(bystander, calls_pass_the_hook_once_sites_are_wanted_so_that_new_code_is_whole)
{
	const char *plugin = FIXTURE("plugin.c", lane, .name = "plugin.so");
	struct process *host = puppet_start(FIXTURE("host.c", DIRECT));

	require_holds();
	struct process *recorder = RECORD_START("--name", session_name(), "-c", "kernel.process",
						"-p", host->id, "-o", "t.json");

	cr_assert_not(hooks_every_call(recorder));
	process_expect(CLI("ctl", session_name(), "add", "plugin"), 0);
	cr_assert(hooks_every_call(recorder));
	process_ask(host, format("load %s", plugin));
	process_ask(host, "unload");
	assert_text(
		events_join(trace_select(record_stop(recorder, "t.json"), "I", "plugin"), "name"),
		"plugin plugin");
}

TEST(breakpoints, a_target_has_them_only_at_selected_sites)
{
	struct process *target = puppet_start(FIXTURE("unruly.c", DIRECT));

	require_holds();
	RECORD_START("--follow", "-p", target->id, "-o", "t.json");
	cr_assert_gt(patched_kib(target->id, "unruly"), 0);
	cr_assert_eq(patched_kib(target->id, SYSTEM_FILES), 0);
}

TEST(breakpoints, a_command_under_valgrind_runs_as_it_does_untraced_and_is_said_to_be_left_out)
{
	const char *program = FIXTURE("puppet.c", DIRECT);

	require_holds();
	require_program("valgrind");
	struct process *recorder = CLI("record", "-o", "t.json", "--", "valgrind", "-q",
				       "--tool=none", program, "tick 1", "exit 7");

	assert_contains(process_expect(recorder, 7)->err.text, "runs under Valgrind");
}

TEST(breakpoints, a_command_that_moves_its_code_runs_on_unless_it_copies_one)
{
	const char *program = FIXTURE("unruly.c", DIRECT);

	require_bpf();
	process_expect(CLI("record", "-c", "cold", "-o", "t.json", "--", program, "move", "tick"),
		       0);
	struct process *recorder = CLI("record", "-o", "t.json", "--", program, "move", "tick");

	assert_contains(process_expect(recorder, 128 + SIGTRAP)->err.text,
			"(unruly) died of SIGTRAP. If it copies its code");
}

TEST(breakpoints, sites_in_code_that_has_moved_are_said_not_to_fire)
{
	struct process *target = puppet_start(FIXTURE("unruly.c", DIRECT));

	require_bpf();
	process_ask(target, "move");
	struct process *recorder = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");

	assert_contains(recorder->err.text, "to anonymous memory, as for huge pages");
}

LANE_TEST(hold, of_many_processes_at_once_ends_with_each_one_complete)
{
	const char *script = "for i in $(seq 24); do \"$0\" 'tick 1' 'span 1' & done; wait";

	assert_totals(RECORD("--", "sh", "-c", script, FIXTURE("puppet.c", lane)), 24 * 3, 0);
}

TEST(hold, ends_when_the_tracer_dies_and_not_at_its_limit)
{
	const char *plugin = FIXTURE("plugin.c", DIRECT, .name = "plugin.so");
	struct process *host = puppet_start(FIXTURE("host.c", DIRECT));

	require_bpf();
	setenv("TRACEPROBE_MAX_WAIT", "10s", 1);
	struct process *recorder = RECORD_START("-p", host->id, "-o", "t.json");
	uint64_t began = clock_now();

	process_freeze(recorder);
	process_send(host, format("load %s", plugin));
	for (uint64_t deadline = 0;
	     !strstr(file_read(format("/proc/%s/maps", host->id), NULL), "plugin.so");)
		test_retry(&deadline, "the library to be mapped");
	process_signal(recorder, SIGKILL);
	process_read_line(host);
	cr_assert_lt(clock_now() - began, 10 * NS_PER_S);
}

TEST(hold, of_a_real_time_thread_on_the_tracers_only_cpu_lets_it_attach)
{
	const char *program = FIXTURE("unruly.c", DIRECT);

	require_privileges();
	require_program("chrt");
	if (RUN("chrt", "-f", "50", "true")->status)
		test_skip("this cgroup allows no real-time threads");
	use_one_cpu();
	struct trace *trace = RECORD("--", "chrt", "-f", "50", program, "tick");

	assert_text(events_join(trace_select(trace, NULL, NULL), "name"), "tick");
}
