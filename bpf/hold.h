/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Holds a thread that is about to run new code until the tracker has attached to it.
 *
 * The thread waits inside a sleepable program, for a bounded time. It gets no signal and is never
 * stopped, so if the tracer dies nothing is left to undo, and the hold ends at once.
 *
 * Closing a perf event waits for the threads that are held, and keeps the tracker from attaching
 * meanwhile. So a thread that seems to hold up a close gives way to it, once. Where there are perf
 * events, new code has up to three gates before it, and the next one holds again.
 */
#pragma once

#include "thread.h"

/* A real-time thread that the tracker cannot preempt may be on the only CPU that it has. */
#define OUTRANKING_LIMIT_NS 100000000
/* Some tens of microseconds. */
#define STEPS_BETWEEN_YIELDS 1024

enum hold_end {
	HOLD_ANSWERED,
	HOLD_GAVE_WAY,
	HOLD_FAILED,
};

/*
 * BPF cannot sleep at will, but reading another task's memory offers the CPU, which the tracker may
 * need. A thread that is preempted within that read keeps the memory's lock, and whoever maps or
 * places a uprobe there waits until it has had its turn again. So it reads seldom, and the tracer's
 * memory where it can, and else its own.
 */
struct yield {
	struct task_struct *task;
	__u64 address;
};

struct hold {
	__u64 ticket;
	__u64 began;
	__u64 gave_way_to; /* the close that it has left an earlier hold for */
	struct yield yield;
};

static __always_inline bool hold_is_over(const struct hold *hold)
{
	return READ_ONCE(control.answered[hold->ticket % CONTROL_TICKETS]) >= hold->ticket ||
	       !READ_ONCE(control.recording) ||
	       bpf_get_current_task_btf()->signal->flags & SIGNAL_GROUP_EXIT;
}

static __always_inline bool hold_blocks_detach(const struct hold *hold, __u64 now)
{
	__u64 since = READ_ONCE(control.detaching_since);
	/* By default, twice what a close takes if nothing holds it up. */
	__u64 patience = control.hold_limit_ns / 8;

	return since && since != hold->gave_way_to && now > since + patience &&
	       now > hold->began + patience;
}

static __always_inline bool hold_has_expired(const struct hold *hold, __u64 now)
{
	int priority = bpf_get_current_task_btf()->prio;

	return now > hold->began + control.hold_limit_ns ||
	       (now > hold->began + OUTRANKING_LIMIT_NS && priority < CONTROL_NORMAL_PRIORITY &&
		priority <= READ_ONCE(control.tracker_priority));
}

static long hold_step(__u32 round, struct hold *hold)
{
	__u64 now = bpf_ktime_get_ns();
	char byte;

	if (round % STEPS_BETWEEN_YIELDS == 0)
		bpf_copy_from_user_task(&byte, 1, (void *)hold->yield.address, hold->yield.task, 0);
	return hold_is_over(hold) || hold_blocks_detach(hold, now) || hold_has_expired(hold, now);
}

static long hold_round(__u32 round, struct hold *hold)
{
	return bpf_loop(1 << 20, hold_step, hold, 0) < 1 << 20;
}

static __always_inline __u64 ticket_take(void)
{
	return __sync_fetch_and_add(&control.tickets, 1) + 1;
}

/* Waits for the answer to a request, if that could be sent. */
static __always_inline enum hold_end hold_wait(struct thread *thread, __u64 ticket, bool was_sent,
					       struct yield yield)
{
	int priority = bpf_get_current_task_btf()->prio;
	struct hold hold = { ticket, bpf_ktime_get_ns(), thread->gave_way_to, yield };
	bool waits = was_sent && !control.holds_ignored;

	if (priority < CONTROL_NORMAL_PRIORITY && priority < control.held_priority)
		control.held_priority = priority;
	if (waits)
		bpf_loop(1 << 12, hold_round, &hold, 0);
	if (hold_is_over(&hold)) {
		thread->is_late = false;
		return HOLD_ANSWERED;
	}
	if (waits && !hold_has_expired(&hold, bpf_ktime_get_ns())) {
		thread->gave_way_to = control.detaching_since;
		return HOLD_GAVE_WAY;
	}
	control.holds_ignored = 1;
	return HOLD_FAILED;
}

static __always_inline void thread_mark_late(struct thread *thread)
{
	if (thread->is_late)
		return;
	thread->is_late = true;
	thread_introduce(thread, bpf_get_current_task_btf());
	thread_notice(thread, RECORD_NOTICE_ATTACHED_LATE, 0);
}

/* Sends the current thread's request, and holds it until the answer. */
static __always_inline void thread_ask(struct thread *thread, struct request *request,
				       struct yield yield)
{
	request->ticket = ticket_take();
	if (hold_wait(thread, request->ticket, request_send(request, sizeof(*request)), yield) !=
	    HOLD_ANSWERED)
		thread_mark_late(thread);
}

/* True once for a thread that reading a clock would kill: even the vDSO uses the cycle counter. */
static __always_inline bool clock_is_newly_forbidden(struct thread *thread,
						     struct task_struct *task)
{
	if (thread->clock_is_known || !(task->thread_info.flags & control.no_clock_flag))
		return false;
	return thread->clock_is_known = true;
}
