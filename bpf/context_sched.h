/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * kernel.sched: a record for each switch and wake-up of a traced thread. We keep no state here: the
 * decoder has the records in order, and works out what they mean.
 *
 * The scheduler's locks are held. A ring may still wake the collector, because it does so from an
 * interrupt that comes after them, and only when it is filling up.
 */
#pragma once

#include "context_thread.h"

static __noinline void state_send(struct thread *thread, __u16 flags, __s32 cpu, __u32 waker_tid,
				  __u64 time)
{
	struct record_state record = { .cpu = cpu, .waker_tid = waker_tid };

	stamp_fill(&record.stamp, thread, RECORD_STATE, sizeof(record), time);
	record.stamp.head.flags = flags;
	record.stamp.id = control.context.state_site;
	thread_send(thread, &record.stamp, sizeof(record));
}

static __always_inline struct thread *thread_scheduled(struct task_struct *task)
{
	return category_is_wanted(KERNEL_SCHED) ? thread_enrolled(task) : 0;
}

static __always_inline __u16 state_off_cpu(__u32 task_state)
{
	if (!task_state || task_state == TASK_WAKING)
		return RECORD_STATE_RUNNABLE;
	return (task_state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE
		       ? RECORD_STATE_BLOCKED
		       : RECORD_STATE_SLEEPING;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *from = (void *)arguments[1], *to = (void *)arguments[2];
	struct thread *thread = thread_scheduled(from);
	/* A pending signal calls off a sleep after the kernel has read the state it gives us. */
	bool stays_runnable = (__u8)arguments[0] || !from->__state;
	__u16 state = state_off_cpu(stays_runnable ? 0 : arguments[3]);
	__s32 cpu = bpf_get_smp_processor_id();
	__u64 now = 0;

	if (thread) {
		now = bpf_ktime_get_ns();
		state_send(thread, state, cpu, 0, now);
	}
	thread = thread_scheduled(to);
	if (thread)
		state_send(thread, RECORD_STATE_RUNNING, cpu, 0, now ? now : bpf_ktime_get_ns());
	return 0;
}

/*
 * An interrupt wakes threads on the time of whichever task it happened to stop, which is not to
 * blame. It has a stack of its own, except on x86 when it stops user code. The hook's arguments lie
 * on the stack in use.
 */
static __always_inline bool task_is_interrupted(struct task_struct *task, void *arguments)
{
	__u64 *registers = (void *)bpf_task_pt_regs(task), here, top, call = 0;

	/* Copying makes plain numbers of these pointers. */
	bpf_probe_read_kernel(&here, sizeof(here), &arguments);
	bpf_probe_read_kernel(&top, sizeof(top), &registers);
#ifdef SYSCALL_NUMBER
	bpf_probe_read_kernel(&call, sizeof(call), (__u64 *)top + SYSCALL_NUMBER);
#endif
	return here < (__u64)BPF_CORE_READ(task, stack) || here > top || call == ~0ULL;
}

/* The task whose packet to this machine the CPU is about to deliver, in a soft interrupt. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} senders SEC(".maps");

static __always_inline __u32 *sender_here(void)
{
	return bpf_map_lookup_elem(&senders, &(__u32){ 0 });
}

SEC("tp_btf/netif_rx")
int on_local_packet(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 *sender = sender_here();

	if (sender && !task_is_interrupted(task, arguments))
		*sender = task->pid;
	return 0;
}

SEC("tp_btf/softirq_exit")
int on_delivered(__u64 *arguments)
{
	__u32 *sender = (__u32)arguments[0] == NET_RX_SOFTIRQ ? sender_here() : 0;

	if (sender)
		*sender = 0;
	return 0;
}

static __always_inline int wake_send(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0], *waker = bpf_get_current_task_btf();
	struct thread *thread = thread_scheduled(task);
	__u32 *sender;
	bool is_cause;

	if (!thread)
		return 0;
	sender = sender_here();
	is_cause =
		(sender && *sender == (__u32)waker->pid) || !task_is_interrupted(waker, arguments);
	state_send(thread, RECORD_STATE_RUNNABLE | RECORD_STATE_WOKEN, task->thread_info.cpu,
		   is_cause ? task_id(waker) : 0, bpf_ktime_get_ns());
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
