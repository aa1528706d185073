/* Containers' file systems and clocks, and one target's faults, cost no event without a word. */
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "harness.h"

/* The test gets mounts of its own, and the image's file as NAME/app. */
static void container_mount(const char *name)
{
	require_privileges();
	cr_assert(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	process_expect(RUN("mkdir", name, format("%s.up", name), format("%s.work", name)), 0);
	if (mount("none", name, "overlay", 0,
		  format("lowerdir=%s,upperdir=%s.up,workdir=%s.work", scratch_path("image"), name,
			 name)))
		test_skip("overlayfs cannot be mounted here");
}

static void image_make(const char *program)
{
	cr_assert_eq(mkdir("image", 0755), 0);
	file_copy(program, "image/app");
}

LANE_TEST(overlay, two_containers_of_one_image_give_each_event_once)
{
	image_make(FIXTURE("unruly.c", lane));
	container_mount("a");
	container_mount("b");
	/* With so many children, each container's probes are in the one file for all. */
	struct trace *trace =
		RECORD("--", "sh", "-c",
		       "{ echo children 8; b/app 'children 8' tick; echo tick; } | a/app");

	assert_totals(trace, 18, 0);
	cr_assert(!umount2("a", MNT_DETACH) && !umount2("b", MNT_DETACH));
}

LANE_TEST(overlay, a_program_whose_file_has_since_been_copied_up_is_traced)
{
	image_make(FIXTURE("puppet.c", lane));
	container_mount("a");
	struct process *target = puppet_start("a/app");

	cr_assert_eq(chmod("a/app", 0700), 0);
	struct process *recorder = RECORD_START("-c", "app", "-p", target->id, "-o", "t.json");

	process_ask(target, "tick 3");
	assert_sequence(trace_select(record_stop(recorder, "t.json"), "I", "tick"), 0, 3);
	cr_assert_eq(umount2("a", MNT_DETACH), 0);
}

TEST(clock, of_a_time_namespace_is_put_on_the_one_timeline)
{
	const char *buffered = FIXTURE("puppet.c", BUFFERED, .name = "buffered");
	const char *direct = FIXTURE("puppet.c", DIRECT);

	require_privileges();
	if (!file_exists("/proc/self/ns/time"))
		test_skip("this kernel has no time namespaces");
	setenv("TRACEPROBE_AVOID", format("%s,cycles", getenv("TRACEPROBE_AVOID") ?: ""), 1);
	const char *script = "\"$1\" 'other 1'; unshare -fT --monotonic=5000 \"$0\" 'tick 2';"
			     "unshare -fT --monotonic=-1 \"$0\" 'tick 2'; \"$1\" 'other 1'";
	struct trace *trace = RECORD("-c", "app,other", "--", "sh", "-c", script, buffered, direct);

	assert_text(events_join(trace_select(trace, NULL, NULL), "name"),
		    "other tick tick tick tick other");
}

/* The tracer is stopped meanwhile, so that the batch has an event that it has not taken. */
static void assert_damage_is_contained(const char *command, long change)
{
	struct process *victim = puppet_start(FIXTURE("unruly.c", BUFFERED));
	struct process *healthy = puppet_start(FIXTURE("puppet.c", BUFFERED));

	require_bpf();
	struct process *recorder = RECORD_START("-c", "app", "-o", "t.json", "-p",
						format("%s,%s", victim->id, healthy->id));

	process_freeze(recorder);
	process_ask(victim, "tick");
	process_ask(victim, format("%s %ld", command, change));
	process_signal(recorder, SIGCONT);
	process_await_error(recorder, format("pid %s (unruly)", victim->id));
	process_ask(healthy, "tick 100");
	record_await_events("t.json", "tick", 100);
	struct trace *trace = record_stop(recorder, "t.json");

	cr_assert_eq(event_int(trace_only(trace, "I", "damaged batch"), "pid"), victim->pid);
	assert_sequence(events_with(trace_select(trace, "I", "tick"), "pid", healthy->pid), 0, 100);
}

TEST(damage, to_a_cursor_is_marked_and_said_and_holds_up_no_other_target)
{
	assert_damage_is_contained("damage", 1);
}

TEST(damage, so_is_one_that_was_cleared)
{
	assert_damage_is_contained("damage", 0);
}

TEST(damage, so_is_one_of_another_generation)
{
	assert_damage_is_contained("damage", 1L << 48);
}

TEST(damage, so_is_a_time_before_the_session)
{
	assert_damage_is_contained("misdate", 0);
}

TEST(damage, so_is_a_time_in_the_far_future)
{
	assert_damage_is_contained("misdate", 1L << 60);
}

TEST(silence, always_comes_with_its_reason)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));

	assert_contains(CLI("record", "-d", "1ms", "-o", "t.json", "-p", target->id)->err.text,
			"the selected sites were in place, and none of them ran");
	assert_contains(CLI("record", "-o", "t.json", "--", "true")->err.text,
			"no selected site ran: \"traceprobe list\" shows");
}

TEST(overhead, of_a_fifth_of_a_thread_is_warned_of_with_its_sites)
{
	struct process *target = puppet_start(FIXTURE("unruly.c", DIRECT));

	require_bpf();
	struct process *recorder =
		RECORD_START("-p", target->id, "-o", "/dev/null", "--format", "tpr");

	process_send(target, "spin 1000000000");
	process_await_error(recorder, format("of the time of thread %s (unruly)", target->id));
	process_await_error(recorder, "most are at hot \"spin\"");
}

TEST(overhead, past_the_limit_switches_off_the_hottest_span_and_no_other_site)
{
	struct process *target = puppet_start(FIXTURE("unruly.c", DIRECT));

	require_bpf();
	struct process *recorder = RECORD_START("--max-overhead", "50%", "--min-duration", "1m",
						"-p", target->id, "-o", "t.json");
	size_t rounds = 0;

	for (uint64_t deadline = 0; !strstr(file_read("t.json", NULL), "site switched off");
	     rounds++) {
		process_ask(target, "spin 200000");
		test_retry(&deadline, "the site to go off");
	}
	struct trace *trace = record_stop(recorder, "t.json");

	assert_text(
		json_string_value(event_arg(trace_only(trace, "I", "site switched off"), "name")),
		"spin");
	assert_contains(recorder->err.text, "switched off hot \"spin\", whose traps took");
	cr_assert_eq(trace_count(trace, "I", "rare"), 200 * rounds);
}

TEST(silence, of_a_process_with_no_probes_is_foreseen_with_the_command_that_would_work)
{
	struct process *shell = START("sh", "-c", "sleep 100 & sleep 100 & echo; wait");

	process_read_line(shell);
	const char *said = CLI("record", "-d", "1ms", "-o", "t.json", "-p", shell->id)->err.text;

	assert_contains(said,
			format("run: traceprobe record -c kernel --follow -p %s\n", shell->id));
	assert_contains(said, "it has 2 children, which only --follow would record");
}
