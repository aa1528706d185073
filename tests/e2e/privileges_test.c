/* Who may record, and as whom the command then runs. */
#include <sys/stat.h>

#include "harness.h"
#include "support/array.h"

TEST(privileges, without_them_bpf_names_the_remedy_and_nothing_runs_or_is_overwritten)
{
	file_write_text("t.json", "precious");
	cr_assert_eq(chmod("t.json", 0666), 0);
	assert_refused(CLI_AS_NOBODY("", "record", "--engine", "bpf", "-o", "t.json", "--", "touch",
				     "ran"),
		       1, "sudo");
	assert_text(file_read("t.json", NULL), "precious");
	cr_assert_not(file_exists("ran"));
}

static struct process *record_with(const char *capabilities, const char *program)
{
	return CLI_AS_NOBODY(capabilities, "record", "-c", "app", "-o", "t.json", "--", program,
			     "tick 5");
}

LANE_TEST(privileges, capabilities_are_enough)
{
	const char *program = FIXTURE("puppet.c", lane);
	struct process *recorder = record_with(",+bpf,+perfmon", program);

	/* Debian's kernels want more for a perf event. */
	if (recorder->status && uses_perf_events()) {
		assert_refused(recorder, 1, "wants CAP_SYS_ADMIN");
		recorder = record_with(",+sys_admin", program);
	}
	assert_sequence(trace_select(record_finish(recorder, "t.json"), "I", "tick"), 0, 5);
}

static void assert_command_runs_as(const char *user, struct process *recorder)
{
	assert_text(process_expect(recorder, 0)->out.text, RUN("id", user)->out.text);
}

#define UNDER_SUDO(...) \
	RUN("env", "SUDO_UID=65534", "SUDO_GID=65534", "SUDO_USER=nobody", cli_path(), __VA_ARGS__)

TEST(privileges, under_sudo_the_command_runs_as_the_invoking_user)
{
	require_privileges();
	cr_assert_eq(chmod(".", 0777), 0);
	assert_command_runs_as("nobody", UNDER_SUDO("record", "-o", "1.json", "--", "id"));
	assert_command_runs_as(
		"daemon", UNDER_SUDO("record", "--user", "daemon", "-o", "2.json", "--", "id"));
}

LANE_TEST(privileges, a_command_that_runs_as_another_user_is_traced)
{
	const char *program = FIXTURE("puppet.c", lane);

	cr_assert_eq(chmod(".", 0777), 0);
	assert_totals(RECORD("--user", "nobody", "-c", "app", "--", program, "tick 5"), 5, 0);
}

TEST(privileges, the_command_inherits_no_descriptor_signal_setting_or_limit)
{
	const char *show =
		"ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -Sn; nice";
	const char *limited = "ulimit -Sn 512; exec \"$@\"";

	require_privileges();
	struct process *recorder = RUN("sh", "-c", limited, "sh", cli_path(), "record", "-o",
				       "t.json", "--", "sh", "-c", show);

	assert_text(process_expect(recorder, 0)->out.text,
		    RUN("sh", "-c", limited, "sh", "sh", "-c", show)->out.text);
}

TEST(privileges, doctor_tries_each_engine_that_works_and_names_what_the_other_lacks)
{
	const char *said = process_expect(CLI_AS_NOBODY("", "doctor"), 0)->out.text;

	assert_contains(said, "sudo");
	cr_assert_eq(text_count(said, "an event costs"), 2, "%s", said);
	require_bpf();
	said = process_expect(CLI("doctor"), 0)->out.text;
	cr_assert_eq(text_count(said, "an event costs"), 4, "%s", said);
}

#define INSIDE(script) "unshare", "--mount", "sh", "-c", script, "sh", cli_path()

TEST(privileges, record_and_doctor_name_what_a_container_or_a_kernel_lacks)
{
	/* Each is a mock-up in namespaces of the test's own, in which "$@" runs. */
	static const char *const cases[][2] = {
		{ "unshare --map-root-user \"$@\"", "in a user namespace do not count" },
		{ "unshare --pid --fork \"$@\"", "of another pid namespace: mount a new one" },
		{ "unshare --time --monotonic 5 --fork \"$@\"", "time namespace shifts the clock" },
		{ "mount -t tmpfs none /sys/kernel/btf && \"$@\"", "CONFIG_DEBUG_INFO_BTF" },
		{ "mount -t tmpfs none /sys/bus/event_source && \"$@\"", "CONFIG_UPROBE_EVENTS" },
		{ "mount -t tmpfs none /sys/kernel && mkdir /sys/kernel/security &&"
		  "echo '[confidentiality]' >/sys/kernel/security/lockdown && \"$@\"",
		  "lockdown=integrity" },
	};

	require_bpf();
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct process *doctor = RUN(INSIDE(cases[i][0]), "doctor");

		assert_contains(doctor->out.text, cases[i][1]);
		assert_refused(
			RUN(INSIDE(cases[i][0]), "record", "--engine", "bpf", "--", "touch", "ran"),
			1, cases[i][1]);
	}
	cr_assert_not(file_exists("ran"));
}
