/* Every descendant is traced from its first event, once, under its own pid and name. */
#include <dirent.h>

#include "named.h"

/* Each event of the family carries the pid that its process believes it has. */
static void assert_own_pids(const json_t *events, size_t count)
{
	assert_count(events, count);
	for (size_t i = 0; i < count; i++) {
		const json_t *event = json_array_get(events, i);

		if (event_int(event, "pid") != event_arg_int(event, "pid"))
			cr_assert_fail("wrong pid: %s", json_show(event));
	}
}

static void assert_child(enum lane lane, const char *way, const char *name, size_t events)
{
	const char *other = FIXTURE("family.c", lane, .name = "other");
	struct trace *trace = RECORD("--", FIXTURE("family.c", lane), way, other);
	const json_t *child = trace_only(trace, "I", "child");
	bool same = event_int(child, "pid") == event_int(trace_only(trace, "I", "before"), "pid");

	assert_own_pids(trace_select(trace, NULL, NULL), events);
	cr_assert_eq(same, !strcmp(way, "exec"));
	assert_contains(trace_process_name(trace, child), name);
	assert_text(trace_thread_name(trace, child), name);
}

LANE_TEST(follow, fork)
{
	assert_child(lane, "fork", "family", 3);
}

LANE_TEST(follow, vfork)
{
	assert_child(lane, "vfork", "other", 3);
}

LANE_TEST(follow, posix_spawn)
{
	assert_child(lane, "spawn", "other", 3);
}

LANE_TEST(follow, exec)
{
	assert_child(lane, "exec", "other", 2);
}

LANE_TEST(follow, a_daemon_that_outlives_the_command)
{
	assert_child(lane, "daemon", "family", 3);
}

LANE_TEST(follow, a_preforking_server_under_a_shell)
{
	const char *program = FIXTURE("family.c", lane);
	struct trace *trace = RECORD("--", "sh", "-c", "\"$0\" prefork; true", program);
	const json_t *children = trace_select(trace, "I", "child");

	assert_own_pids(children, 4000);
	assert_text(trace_thread_name(trace, json_array_get(children, 0)), "worker");
	assert_totals(trace, 4002, 0);
}

LANE_TEST(follow, the_jobs_of_a_parallel_make)
{
	const char *program = FIXTURE("family.c", lane);

	require_program("make");
	file_write_text("Makefile", format("test: fork vfork spawn exec\n"
					   "fork vfork spawn exec:; %s $@\n",
					   program));
	struct trace *trace = RECORD("--", "sh", "-c", "make -j4 test");

	assert_own_pids(trace_select(trace, NULL, NULL), 3 * 3 + 2);
	assert_own_pids(trace_select(trace, "I", "child"), 4);
}

LANE_TEST(follow, no_follow_leaves_children_out)
{
	struct trace *trace = RECORD("--no-follow", "--", FIXTURE("family.c", lane), "prefork");

	assert_text(events_join(trace_select(trace, NULL, NULL), "name"), "before after");
	assert_totals(trace, 2, 0);
}

LANE_TEST(follow, a_running_process_is_followed_only_on_request)
{
	const char *program = FIXTURE("family.c", lane);
	struct process *shell = START("sh", "-c", "echo; read go; \"$0\" fork; true", program);

	process_read_line(shell);
	struct process *alone = RECORD_START("-p", shell->id, "-o", "alone.json");
	struct process *following = RECORD_START("--follow", "-p", shell->id, "-o", "all.json");

	process_send(shell, "go");
	assert_own_pids(trace_select(record_finish(following, "all.json"), NULL, NULL), 3);
	assert_totals(record_finish(alone, "alone.json"), 0, 0);
}

/*
 * First 100 new files, each of which one session has to meet and attach to in time. Then a session
 * for each run, which makes another 100 over the four tests.
 */
static void assert_short_programs_are_complete(enum lane lane, bool on_one_cpu)
{
	const char *program = FIXTURE("family.c", lane);
	const int runs = test_rounds(100);

	for (int i = 0; i < runs; i++)
		file_copy(program, format("copy%d", i));
	if (on_one_cpu)
		use_one_cpu();
	struct trace *trace = RECORD("--", "sh", "-c", "for copy in ./copy*; do $copy child; done");

	assert_own_pids(trace_select(trace, NULL, NULL), (size_t)runs);
	for (int i = 0; i < test_rounds(25); i++)
		assert_own_pids(trace_select(RECORD("--", program, "child"), NULL, NULL), 1);
}

LANE_TEST(follow, a_short_program_is_complete_in_100_runs_of_100)
{
	assert_short_programs_are_complete(lane, false);
}

LANE_TEST(follow, also_when_everything_shares_one_cpu)
{
	assert_short_programs_are_complete(lane, true);
}

/* Where sites are perf events, removing one keeps any other from being attached. */
LANE_TEST(follow, programs_that_start_while_sites_are_being_detached_are_complete)
{
	const char *program = FIXTURE("family.c", lane);
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *shell =
		START("sh", "-c", "echo; while read name; do ./$name child; echo; done");

	process_read_line(shell);
	struct process *recorder = NAMED_START("--follow", "-o", "t.json", "-p",
					       format("%s,%s", target->id, shell->id));
	struct process *narrowing = CLI_START("ctl", session_name(), "set", "family");
	size_t runs = 0;

	while (!narrowing->ended && runs < 20) {
		const char *copy = format("copy%zu", runs++);

		file_copy(program, copy);
		process_ask(shell, copy);
	}
	process_expect(narrowing, 0);
	assert_own_pids(trace_select(record_stop(recorder, "t.json"), NULL, NULL), runs);
}

LANE_TEST(follow, a_stranger_that_runs_the_same_file_never_appears)
{
	const char *program = FIXTURE("puppet.c", lane);
	struct process *older = puppet_start(program);
	struct process *recorder = RECORD_START("-c", "app", "-o", "t.json", "--", program);

	process_read_line(recorder);
	process_ask(recorder, "tick 2");
	process_ask(older, "tick 5000");
	process_expect(RUN(program, "tick 5000"), 0);
	struct trace *trace = record_finish(recorder, "t.json");

	assert_totals(trace, 2, 0);
	assert_count(events_with(trace->events, "pid", older->pid), 0);
	assert_text(process_ask(older, "enabled"), "0");
}

LANE_TEST(follow, a_reused_pid_is_not_traced)
{
	const char *program = FIXTURE("family.c", lane);
	struct process *keeper = START("cat");

	require_privileges();
	struct process *family = START(program, "reuse");
	const char *pid = process_read_line(family);
	struct process *recorder =
		RECORD_START("--follow", "-p", format("%s,%s", pid, keeper->id), "-o", "t.json");

	assert_text(process_ask(family, "go"), pid);
	process_expect(family, 0);
	assert_text(events_join(trace_select(record_stop(recorder, "t.json"), NULL, NULL), "name"),
		    "child");
}

static int count_descriptors(const struct process *process)
{
	DIR *folder = opendir(format("/proc/%d/fd", process->pid));
	int count = 0;

	cr_assert_not_null(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

LANE_TEST(follow, two_thousand_children_leave_no_descriptors_or_memory_behind)
{
	const char *program = FIXTURE("family.c", lane);
	struct process *recorder = RECORD_START("-o", "t.json", "--", program, "churn");
	const size_t rounds = (size_t)test_rounds(8), children = 250 * (rounds + 1);

	process_read_line(recorder);
	process_ask(recorder, "warm up");
	record_await_events("t.json", "child", 250);
	int descriptors = count_descriptors(recorder);
	long memory = process_memory(recorder, "RssAnon");

	for (size_t i = 0; i < rounds; i++)
		process_ask(recorder, "go");
	record_await_events("t.json", "child", children);
	for (uint64_t deadline = 0; count_descriptors(recorder) > descriptors;)
		test_retry(&deadline, "descriptors to be closed");
	assert_growth(recorder, memory, 4096);
	assert_own_pids(trace_select(record_finish(recorder, "t.json"), "I", "child"), children);
}
