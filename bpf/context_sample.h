/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* kernel.cpu: at each tick of a CPU's timer, the user stack of the traced thread that is on it. */
#pragma once

#include "context_thread.h"

/* Addresses are not records. The sampler reads this ring at its own pace, and names them. */
RING(stacks)

/* The timer's interrupt does not nest. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct control_stack);
} stack_space SEC(".maps");

SEC("perf_event")
int on_tick(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = category_is_wanted(KERNEL_CPU) ? thread_enrolled(task) : 0;
	struct control_stack *stack = bpf_map_lookup_elem(&stack_space, &(__u32){ 0 });
	__u64 size;

	if (!thread || !stack || !task->mm)
		return 0;
	size = bpf_get_stack(context, stack->addresses, sizeof(stack->addresses), BPF_F_USER_STACK);
	if (size > sizeof(stack->addresses))
		size = 0;
	names_fill(&stack->sample.names, thread, task, bpf_ktime_get_ns());
	stack->sample.cpu = bpf_get_smp_processor_id();
	stack->executed_ns = thread->born == task->start_time ? 0 : thread->born;
	stack->vdso = (__u64)BPF_CORE_READ(task, mm, context.vdso);
	stack->count = size / sizeof(stack->addresses[0]);
	/* A sample ends no span, so its loss is only counted, and cuts none. */
	if (bpf_ringbuf_output(&stacks, stack, sizeof(*stack) - sizeof(stack->addresses) + size,
			       BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&control.lost, 1);
	return 0;
}
