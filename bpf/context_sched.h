/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * kernel.sched: a record for each switch and wake-up of a traced thread. We keep no state here: the
 * decoder has the records in order, and works out what they mean.
 *
 * The scheduler's locks are held. A ring may still wake the collector, because it does so from an
 * interrupt that comes after them, and only when it is filling up.
 */
#pragma once

#include "context_switch.h"

static __noinline void state_send(struct thread *thread, __u16 flags, __s32 cpu, __u32 waker_tid,
				  __u64 time)
{
	struct record_state record = { .cpu = cpu, .waker_tid = waker_tid };

	stamp_fill(&record.stamp, thread, RECORD_STATE, sizeof(record), time);
	record.stamp.head.flags = flags;
	record.stamp.id = control.context.sites[KERNEL_SCHED];
	thread_send(thread, &record.stamp, sizeof(record));
}

static __always_inline struct thread *thread_scheduled(struct task_struct *task)
{
	return category_is_wanted(KERNEL_SCHED) ? thread_enrolled(task) : 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *from = (void *)arguments[1], *to = (void *)arguments[2];
	struct thread *thread = thread_scheduled(from);
	__s32 cpu = bpf_get_smp_processor_id();
	__u64 now = 0;

	if (thread) {
		now = bpf_ktime_get_ns();
		state_send(thread, state_after_switch(arguments), cpu, 0, now);
	}
	thread = thread_scheduled(to);
	if (thread)
		state_send(thread, RECORD_STATE_RUNNING, cpu, 0, now ? now : bpf_ktime_get_ns());
	return 0;
}

static __always_inline int wake_send(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0], *waker = bpf_get_current_task_btf();
	struct thread *thread = thread_scheduled(task);

	if (!thread)
		return 0;
	state_send(thread, RECORD_STATE_RUNNABLE | RECORD_STATE_WOKEN, task->thread_info.cpu,
		   task_is_waker(waker, arguments) ? task_id(waker) : 0, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	return wake_send(arguments);
}

SEC("tp_btf/sched_wakeup_new")
int on_first_waking(__u64 *arguments)
{
	return wake_send(arguments);
}

/* The time is read first, so that a change that we do not see here sorts after this record. */
static __always_inline int state_find(struct task_struct *task)
{
	struct thread *thread = thread_find(task) ? thread_scheduled(task) : 0;
	__u64 now;
	__u16 state;

	if (!thread)
		return 0;
	now = bpf_ktime_get_ns();
	state = BPF_CORE_READ(task, on_cpu) ? RECORD_STATE_RUNNING : state_off_cpu(task->__state);
	state_send(thread, state | RECORD_STATE_FOUND, task->thread_info.cpu, 0, now);
	return 0;
}

/* For threads that will run or sleep for long without a switch. */
SEC("iter/task")
int find_states(struct task_iterator *iterator)
{
	struct task_struct *task = iterator->task;

	return task ? state_find(task) : 0;
}

/* Hooks run in the order of their attachment, so the old program's thread has just been ended. */
SEC("tp_btf/sched_process_exec")
int on_new_program(__u64 *arguments)
{
	return state_find((void *)arguments[0]);
}
