/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A thread's last records. If it has batches, the buffered lane sends these after their tails. */
#pragma once

#include "stash.h"

static __always_inline void thread_end(struct thread *thread, struct task_struct *task)
{
	struct record_stamp stamp;

	stash_flush(task, thread);
	loss_report(thread, &thread->lost, thread->lost_time);
	stamp_fill(&stamp, thread, RECORD_THREAD_END, sizeof(stamp), bpf_ktime_get_ns());
	if (thread->named)
		side_write(&stamp, sizeof(stamp));
	thread->named = false;
}

/* After an exec it goes on as the main thread of a new program. */
static __always_inline void thread_restart(struct thread *thread, struct task_struct *task)
{
	thread_end(thread, task);
	thread->tid = thread->pid;
	thread->born = bpf_ktime_get_ns();
}
