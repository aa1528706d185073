/* Targets in containers, under debuggers, and whose files have moved on. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

static void assert_traceable(struct process *driver, const char *pid)
{
	struct process *recorder = RECORD_START("-c", "app", "-p", pid, "-o", "t.json");

	process_ask(driver, "tick 5");
	const json_t *ticks = trace_select(record_stop(recorder, "t.json"), "I", "tick");
	long number = strtol(pid, NULL, 10);

	assert_sequence(events_with(events_with(ticks, "pid", number), "tid", number), 0, 5);
	assert_contains(process_expect(CLI("list", "-p", pid), 0)->out.text, "tick");
}

/* In a mount namespace, $0 takes the place of $1, which on the host is another program. */
static const char shadow[] = "mount --bind \"$0\" \"$1\" && exec \"$1\"";

LANE_TEST(deployment, a_container_has_another_file_at_the_same_path_and_its_own_pids)
{
	const char *program = FIXTURE("puppet.c", lane), *decoy = FIXTURE("pairs.c", lane);

	require_privileges();
	struct process *unshare = START("unshare", "--mount", "--pid", "--fork", "--mount-proc",
					"sh", "-c", shadow, program, decoy);

	assert_text(process_read_line(unshare), "ready");
	assert_text(process_ask(unshare, "pid"), "1");
	char *pid =
		file_read(format("/proc/%d/task/%d/children", unshare->pid, unshare->pid), NULL);

	pid[strcspn(pid, " ")] = '\0';
	assert_traceable(unshare, pid);
}

LANE_TEST(deployment, a_command_is_followed_into_a_container)
{
	const char *program = FIXTURE("puppet.c", lane), *decoy = FIXTURE("pairs.c", lane);

	require_privileges();
	struct process *recorder =
		RECORD_START("-c", "app", "-o", "t.json", "--", "unshare", "--mount", "--pid",
			     "--fork", "sh", "-c", shadow, program, decoy);

	process_read_line(recorder);
	process_ask(recorder, "tick 1");
	cr_assert_gt(event_int(trace_only(record_finish(recorder, "t.json"), "I", "tick"), "pid"),
		     1);
}

LANE_TEST(deployment, inside_a_pid_namespace_ids_are_those_of_that_namespace)
{
	const char *program = FIXTURE("family.c", lane);

	require_privileges();
	struct process *recorder = START("unshare", "--pid", "--fork", "--mount-proc", cli_path(),
					 "record", "-o", "t.json", "--", program, "spawn");
	const json_t *events = trace_select(record_finish(recorder, "t.json"), NULL, NULL);

	assert_text(events_join(events, "name"), "before child after");
	for (size_t i = 0; i < 3; i++) {
		const json_t *event = json_array_get(events, i);

		cr_assert_eq(event_int(event, "pid"), event_arg_int(event, "pid"));
		cr_assert_eq(event_int(event, "tid"), event_arg_int(event, "pid"));
	}
}

LANE_TEST(deployment, a_deleted_program_is_traced)
{
	const char *program = FIXTURE("puppet.c", lane);
	struct process *target = puppet_start(program);

	cr_assert_eq(unlink(program), 0);
	assert_traceable(target, target->id);
}

LANE_TEST(deployment, a_replaced_program_is_traced_as_it_runs_and_not_as_it_now_is_on_disk)
{
	const char *program = FIXTURE("puppet.c", lane), *successor = FIXTURE("pairs.c", lane);
	struct process *target = puppet_start(program);

	cr_assert_eq(rename(successor, program), 0);
	assert_traceable(target, target->id);
}

LANE_TEST(deployment, a_program_rewritten_in_place_between_two_runs_is_read_again)
{
	const char *first = FIXTURE("puppet.c", lane), *second = FIXTURE("family.c", lane);
	const char *script = "\"$0\" 'tick 1' && " SH_OVERWRITE " && \"$0\" child";
	struct trace *trace = RECORD("-c", "app,family", "--", "sh", "-c", script, first, second);

	assert_text(events_join(trace_select(trace, NULL, NULL), "name"), "tick child");
}

LANE_TEST(deployment, so_is_one_whose_process_lives_on_as_a_static_program)
{
	const char *first = FIXTURE("family.c", lane), *second = FIXTURE("puppet.c", lane);
	const char *lasting = FIXTURE("stream.c", DIRECT, .flags = "-static -DTRACEPROBE_DISABLE");
	require_bpf();
	const char *script = "mkfifo hold; \"$0\" exec \"$2\" <hold & exec 3>hold;"
			     "read go;" SH_OVERWRITE " && \"$0\" 'tick 1'";
	struct process *recorder = RECORD_START("-c", "app,family", "-o", "t.json", "--", "sh",
						"-c", script, first, second, lasting);

	assert_text(process_read_line(recorder), "ready");
	process_send(recorder, "go");
	assert_text(
		events_join(trace_select(record_finish(recorder, "t.json"), NULL, NULL), "name"),
		"before tick");
}

LANE_TEST(deployment, a_path_may_hold_spaces_and_look_deleted)
{
	cr_assert_eq(mkdir("my apps", 0755), 0);
	struct process *target =
		puppet_start(FIXTURE("puppet.c", lane, .name = "my apps/the puppet (deleted)"));

	assert_traceable(target, target->id);
}

LANE_TEST(deployment, a_target_under_gdb_is_traced_and_its_breakpoints_still_work)
{
	const char *program = FIXTURE("puppet.c", lane);

	require_privileges();
	require_program("gdb");
	struct process *gdb =
		START("gdb", "-nx", "-batch-silent", "-ex", "set breakpoint pending on", "-ex",
		      "break exit", "-ex", "run", "-ex", "quit $_isvoid($_exitcode) * 7", program);

	assert_text(process_read_line(gdb), "ready");
	assert_traceable(gdb, process_ask(gdb, "pid"));
	process_expect(process_finish(gdb), 7);
}

LANE_TEST(deployment, gdb_may_be_the_command)
{
	const char *program = FIXTURE("puppet.c", lane);

	require_program("gdb");
	struct trace *trace = RECORD("-c", "app", "--", "gdb", "-nx", "-batch-silent", "-ex", "run",
				     "--args", program, "tick 5");

	assert_sequence(trace_select(trace, "I", "tick"), 0, 5);
}
