/* --comm, --cgroup and --unit take what runs now and what starts later, and nothing else. */
#include <mntent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

#define CONTAINER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* No process that another test, or anyone else, has started goes by such a name. */
static const char *own_name(const char *suffix)
{
	return format("tp%d%s", getpid(), suffix);
}

static const char *program_named(const char *program, const char *suffix)
{
	file_copy(program, own_name(suffix));
	return format("./%s", own_name(suffix));
}

/* Elsewhere a process is found only once it runs. */
static bool is_caught_at_its_start(void)
{
	return strstr(CLI("doctor")->out.text, "is held with no breakpoint");
}

static struct process *started_and_attached(const char *const *argv)
{
	struct process *process = process_start(argv);

	assert_text(process_read_line(process), "ready");
	for (uint64_t deadline = 0; strcmp(process_ask(process, "enabled"), "1") != 0;)
		test_retry(&deadline, "it to be attached to");
	return process;
}

static size_t ticks_of(const struct trace *trace, const struct process *process)
{
	return json_array_size(events_with(trace_select(trace, "I", "tick"), "pid", process->pid));
}

LANE_TEST(selectors, a_name_takes_running_and_later_processes_and_no_other)
{
	const char *program = FIXTURE("puppet.c", lane), *web = program_named(program, "web");
	struct process *running = puppet_start(web),
		       *stranger = puppet_start(program_named(program, "db"));

	require_bpf();
	struct process *recorder =
		RECORD_START("--comm", own_name("w[e]*"), "-c", "app", "-o", "t.json");

	assert_contains(recorder->err.text, "recording 1 matching process");
	process_ask(running, "tick 2");
	process_ask(stranger, "tick 5");
	process_finish(running);
	struct process *restarted = started_and_attached(ARGV(web));

	process_ask(restarted, "tick 3");
	struct trace *trace = record_stop(recorder, "t.json");

	cr_assert_eq(ticks_of(trace, running), 2);
	cr_assert_eq(ticks_of(trace, restarted), 3);
	assert_totals(trace, 5, 0);
}

LANE_TEST(selectors, a_child_is_a_target_until_it_runs_a_program_of_another_name)
{
	const char *family = FIXTURE("family.c", lane), *parent = program_named(family, "a");
	const char *other = program_named(family, "b");

	require_bpf();
	if (!is_caught_at_its_start())
		test_skip("this kernel cannot hold a new program");
	struct process *recorder = RECORD_START("--comm", own_name("a"), "-o", "t.json");

	assert_contains(recorder->err.text, "nothing does yet");
	process_expect(RUN(parent, "fork"), 0);
	process_expect(RUN(parent, "spawn", other), 0);
	assert_text(events_join(trace_select(record_stop(recorder, "t.json"), NULL, NULL), "name"),
		    "before child after before after");
}

TEST(selectors, a_process_whose_main_thread_has_exited_is_found)
{
	struct process *target = puppet_start(program_named(FIXTURE("puppet.c", DIRECT), ""));

	require_bpf();
	assert_text(process_ask(target, "abandon"), "ready");
	struct process *recorder =
		RECORD_START("--comm", own_name(""), "-c", "app", "-o", "t.json");

	process_ask(target, "tick 2");
	assert_totals(record_stop(recorder, "t.json"), 2, 0);
}

TEST(selectors, restarts_are_complete_and_leave_no_descriptors_or_memory_behind)
{
	const char *program = program_named(FIXTURE("puppet.c", DIRECT), "");
	const char *const *restarts =
		ARGV("sh", "-c", "for i in $(seq 200); do \"$0\" 'tick 1'; done", program);

	require_bpf();
	if (!is_caught_at_its_start())
		test_skip("this kernel cannot hold a new program");
	struct process *recorder =
		RECORD_START("--comm", own_name(""), "-c", "app", "-o", "t.json");
	const char *const *count = ARGV("sh", "-c", "ls /proc/$0/fd | wc -l", recorder->id);
	const char *descriptors = process_finish(process_start(count))->out.text;

	process_expect(process_finish(process_start(restarts)), 0);
	long memory = process_memory(recorder, "RssAnon");

	for (int i = 0; i < 3; i++)
		process_expect(process_finish(process_start(restarts)), 0);
	for (uint64_t deadline = 0;
	     strcmp(process_finish(process_start(count))->out.text, descriptors) != 0;)
		test_retry(&deadline, "descriptors to be closed");
	assert_growth(recorder, memory, 2048);
	assert_totals(record_stop(recorder, "t.json"), 800, 0);
}

static const char *hierarchy(void)
{
	FILE *mounts = setmntent("/proc/mounts", "r");
	const char *folder = NULL;

	require_privileges();
	for (struct mntent *mount; (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup2") && !access(mount->mnt_dir, W_OK))
			folder = format("%s", mount->mnt_dir);
	endmntent(mounts);
	if (!folder)
		test_skip("no cgroup hierarchy of version 2 can be written to");
	return folder;
}

static const char *const *in_cgroup(const char *folder, const char *program)
{
	static const char *argv[6] = { "sh", "-c",
				       "mkdir -p $0 && echo $$ >$0/cgroup.procs && exec \"$1\"" };

	argv[3] = folder;
	argv[4] = program;
	return argv;
}

/* `wanted` lies below the option's value, which does not exist yet, and `beside` does not. */
static struct trace *record_cgroups(const char *option, const char *value, const char *wanted,
				    const char *beside)
{
	const char *program = FIXTURE("puppet.c", DIRECT),
		   *top = format("%s/%s", hierarchy(), own_name(""));

	require_bpf();
	struct process *recorder = RECORD_START(option, value, "-c", "app", "-o", "t.json");
	struct process *stranger = process_start(in_cgroup(format("%s/%s", top, beside), program));

	process_read_line(stranger);
	process_ask(stranger, "tick 7");
	process_finish(stranger);
	for (int restart = 0; restart < 2; restart++) {
		struct process *target =
			started_and_attached(in_cgroup(format("%s/%s", top, wanted), program));

		process_ask(target, "tick 2");
		process_finish(target);
		process_expect(RUN("find", top, "-depth", "-type", "d", "-delete"), 0);
	}
	struct trace *trace = record_stop(recorder, "t.json");

	cr_assert_eq(trace_count(trace, "I", "tick"), 4);
	return trace;
}

TEST(selectors, a_cgroup_takes_all_below_it_and_labels_them_though_it_is_made_anew)
{
	const char *inner = "pods/docker-" CONTAINER ".scope";

	record_cgroups("--cgroup", format("/%s/pods/", own_name("")), inner, "pods2/pods");
	assert_contains(file_read("t.json", NULL), format("/%s/%s\"", own_name(""), inner));
	assert_contains(file_read("t.json", NULL), "\"" CONTAINER "\"");
}

TEST(selectors, a_cgroup_may_be_given_by_its_folder)
{
	record_cgroups("--cgroup", format("%s/%s/a", hierarchy(), own_name("")), "a", "b");
}

TEST(selectors, a_unit_is_a_service_unless_its_name_says_otherwise)
{
	record_cgroups("--unit", own_name(""), format("a.slice/%s/worker", own_name(".service")),
		       own_name(".scope"));
}

TEST(selectors, what_can_match_nothing_is_refused)
{
	require_bpf();
	assert_refused(CLI_START("record", "--comm", ""), 2, "no process has an empty name");
	assert_refused(CLI_START("record", "--unit", "a/b"), 2, "is no unit");
	assert_refused(CLI_START("record", "--cgroup", "/a/../b"), 2, "no cgroup can be found");
	assert_refused(CLI_START("record", "--comm", "a", "--", "true"), 2, "not both");
}
