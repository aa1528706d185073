/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the scheduler's tracepoints mean, for kernel.sched and kernel.wait alike. */
#pragma once

#include "context_thread.h"

static __always_inline __u16 state_off_cpu(__u32 task_state)
{
	if (!task_state || task_state == TASK_WAKING)
		return RECORD_STATE_RUNNABLE;
	return (task_state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE
		       ? RECORD_STATE_BLOCKED
		       : RECORD_STATE_SLEEPING;
}

/* The state in which a sched_switch leaves the task that had the CPU. */
static __always_inline __u16 state_after_switch(__u64 *arguments)
{
	struct task_struct *from = (void *)arguments[1];
	/* A pending signal calls off a sleep after the kernel has read the state it gives us. */
	bool stays_runnable = (__u8)arguments[0] || !from->__state;

	return state_off_cpu(stays_runnable ? 0 : arguments[3]);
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

/* Whether the current task is the cause of the wake-up that this hook has been told of. */
static __always_inline bool task_is_waker(struct task_struct *task, void *arguments)
{
	__u32 *sender = sender_here();

	return (sender && *sender == (__u32)task->pid) || !task_is_interrupted(task, arguments);
}
