/* kernel.wait: what a thread waited for, and for whom. */
#include <sched.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "stack_text.h"

#define MS INT64_C(1000000)

static struct process *waiter_start(const char *name)
{
	return puppet_start(FIXTURE("waits.c", DIRECT, .name = name));
}

static struct process *record_waits(const struct process *target)
{
	return RECORD_START("-c", "app,kernel.wait", "-p", target->id, "-o", "t.json");
}

static void await_sleep_in(const struct process *target, const char *function)
{
	for (uint64_t deadline = 0;
	     !strstr(RUN("cat", format("/proc/%s/wchan", target->id))->out.text, function);)
		test_retry(&deadline, function);
}

static json_t *wait_ended_at(const struct trace *trace, int64_t tid, int64_t time)
{
	json_t *waits = events_through(trace, "kernel.wait", " append "), *latest = NULL;

	for (size_t i = 0; i < json_array_size(waits); i++) {
		json_t *wait = json_array_get(waits, i);

		if (event_arg_int(wait, "tid") == tid && event_end(wait) <= time &&
		    !strcmp(event_arg_text(wait, "state"), "Sleeping"))
			latest = wait;
	}
	cr_assert(latest, "thread %ld has no wait", tid);
	return latest;
}

TEST(waits, wakers_lead_back_from_a_mutex_to_its_holder)
{
	struct process *target = waiter_start("waits"), *recorder = record_waits(target);
	struct trace *trace;
	json_t *wait;

	process_ask(target, "queue");
	trace = record_stop(recorder, "t.json");
	wait = wait_through(trace, "Sleeping", " append queue_up main ");
	assert_text(event_arg_text(wait, "call"), "futex");
	cr_assert_geq(event_start(wait), event_start(trace_only(trace, "X", "request")));
	cr_assert_leq(event_end(wait), event_end(trace_only(trace, "X", "request")));
	while (strcmp(event_arg_text(wait, "waker_name"), "flusher") != 0) {
		assert_text(event_arg_text(wait, "waker_name"), "between");
		assert_contains(stack_text(wait, "waker_stack"), " append come_between ");
		wait = wait_ended_at(trace, event_arg_int(wait, "waker_tid"), event_end(wait));
	}
	cr_assert_eq(event_arg_int(wait, "waker_tid"),
		     event_int(trace_only(trace, "X", "flush"), "tid"));
	cr_assert_eq(event_arg_int(wait, "waker_pid"), target->pid);
	assert_contains(stack_text(wait, "waker_stack"), " flush_journal start_thread ");
	cr_assert_eq(strncmp(stack_text(wait, "waker_stack"), " try_to_wake_up_[k] ", 20), 0);
}

TEST(waits, a_waker_that_is_not_traced_has_its_stack_and_no_events)
{
	struct process *target = waiter_start("waits"), *ringer = waiter_start("ringer");
	struct process *recorder = record_waits(target);
	struct trace *trace;
	json_t *wait;

	cr_assert_eq(mkfifo("bell", 0600), 0);
	process_send(target, "await");
	process_ask(ringer, "ring");
	process_read_line(target);
	trace = record_stop(recorder, "t.json");
	wait = wait_through(trace, "Sleeping", " read await_bell main ");
	assert_text(event_arg_text(wait, "call"), "read");
	assert_text(event_arg_text(wait, "target"), scratch_path("bell"));
	assert_text(event_arg_text(wait, "waker_name"), "ringer");
	assert_contains(stack_text(wait, "waker_stack"), " write ring_bell main ");
	assert_count(events_with(trace_select(trace, NULL, NULL), "pid", ringer->pid), 0);
}

static void make_real_time(const struct process *process, int priority)
{
	if (sched_setscheduler(process->pid, SCHED_FIFO, &(struct sched_param){ priority }) < 0)
		test_skip("this cgroup allows no real-time threads");
}

/* Both are ahead of whatever else the machine runs, which nice values would not make them. */
TEST(waits, a_wait_for_a_cpu_names_who_had_it_longest)
{
	use_one_cpu();
	struct process *target = waiter_start("waits"), *hog = waiter_start("hog");
	struct process *recorder = record_waits(target);
	json_t *wait;

	cr_assert_eq(mkfifo("bell", 0600), 0);
	make_real_time(target, 1);
	make_real_time(hog, 2);
	process_send(target, "await");
	process_ask(hog, "hog");
	process_read_line(target);
	wait = wait_through(record_stop(recorder, "t.json"), "Runnable", " read await_bell main ");
	assert_text(event_arg_text(wait, "waker_name"), "hog");
	cr_assert_eq(event_arg_int(wait, "waker_pid"), hog->pid);
}

TEST(waits, only_long_ones_are_kept_and_a_timer_is_nobody)
{
	struct process *target = waiter_start("waits");
	struct process *recorder = RECORD_START("-c", "kernel.wait", "--min-wait", "100ms", "-p",
						target->id, "-o", "t.json");
	struct trace *trace;
	json_t *waits, *wait;

	process_ask(target, "2");
	process_ask(target, "120");
	trace = record_stop(recorder, "t.json");
	waits = events_through(trace, "kernel.wait", "");
	for (size_t i = 0; i < json_array_size(waits); i++) {
		wait = json_array_get(waits, i);
		cr_assert(event_unfinished(wait) ||
			  event_end(wait) - event_start(wait) >= 100 * MS);
	}
	wait = wait_through(trace, "Sleeping", " doze main ");
	cr_assert_eq(event_arg_int(wait, "timeout_ns"), 120 * MS);
	cr_assert_geq(event_end(wait) - event_start(wait), 110 * MS);
	cr_assert_eq(event_arg_int(wait, "waker_tid"), 0);
	assert_contains(stack_text(wait, "waker_stack"), " hrtimer_wakeup_[k] ");
	assert_totals(trace, (int64_t)json_array_size(waits), 0);
}

TEST(waits, those_that_do_not_fit_the_ring_are_counted)
{
	struct process *target = waiter_start("waits");
	struct process *recorder = RECORD_START("-c", "kernel.wait", "--min-wait", "1ns", "-p",
						target->id, "-o", "t.tpr");
	struct totals totals;

	process_freeze(recorder);
	process_ask(target, "flutter 4000");
	process_signal(recorder, SIGCONT);
	process_signal(recorder, SIGINT);
	totals = record_totals(process_expect(recorder, 0), "t.tpr");
	cr_assert(totals.hits > 0 && (totals.lost > 0 || get_nprocs() > 4));
	cr_assert_geq(totals.hits + totals.lost, 4000);
}

TEST(waits, a_thread_that_is_stuck_since_before_the_attach_shows_where)
{
	struct process *target = waiter_start("waits");
	struct trace *trace;
	json_t *wait;

	cr_assert_eq(mkfifo("bell", 0600), 0);
	process_send(target, "await");
	await_sleep_in(target, "wait_for_partner");
	trace = RECORD("-c", "kernel.wait", "-p", target->id, "-d", "100ms");
	wait = wait_through(trace, "Sleeping", " open await_bell main ");
	cr_assert(event_unfinished(wait) && json_is_true(event_arg(wait, "before_attach")));
	assert_contains(stack_text(wait, "stack"), " fifo_open_[k] ");
	assert_text(event_arg_text(wait, "call"), "openat");
	assert_text(event_arg_text(wait, "path"), "bell");
	assert_totals(trace, 1, 0);
}

TEST(waits, none_reaches_into_a_time_when_the_category_was_off)
{
	struct process *target = waiter_start("waits");
	const char *name = format("waits-%s", target->id);
	struct process *recorder =
		RECORD_START("-c", "kernel.wait", "--name", name, "-p", target->id, "-o", "t.json");
	json_t *waits;

	process_ask(target, "20");
	process_expect(CLI("ctl", name, "pause"), 0);
	process_ask(target, "50");
	process_expect(CLI("ctl", name, "resume"), 0);
	process_ask(target, "30");
	waits = events_through(record_stop(recorder, "t.json"), "kernel.wait", "nanosleep_[k]");
	for (size_t i = json_array_size(waits); i--;)
		if (strcmp(event_arg_text(json_array_get(waits, i), "state"), "Sleeping") != 0)
			json_array_remove(waits, i);
	assert_count(waits, 2);
	cr_assert_eq(event_arg_int(json_array_get(waits, 0), "timeout_ns"), 20 * MS);
	cr_assert_eq(event_arg_int(json_array_get(waits, 1), "timeout_ns"), 30 * MS);
	assert_contains(stack_text(json_array_get(waits, 1), "stack"), " doze main ");
}
