/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* kernel.cpu: at each tick of a CPU's timer, the stack of the traced thread that is on it. */
#pragma once

#include "context_snapshot.h"

SEC("perf_event")
int on_tick(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = category_is_wanted(KERNEL_CPU) ? thread_enrolled(task) : 0;
	struct snapshot *snapshot;
	struct bpf_dynptr slot;

	if (!thread || !task->mm)
		return 0;
	snapshot = snapshot_take(
		&slot, sizeof(*snapshot), task,
		task_has_user_stack(task) ? SNAPSHOT_COPIED : SNAPSHOT_NO_USER_STACK, false);
	if (!snapshot)
		return snapshot_lose(&slot, 1);
	snapshot->kind = SNAPSHOT_SAMPLE;
	names_fill(&snapshot->names, thread, task, bpf_ktime_get_ns());
	snapshot_add_kernel(snapshot, context);
	bpf_ringbuf_submit_dynptr(&slot, BPF_RB_NO_WAKEUP);
	return 0;
}
