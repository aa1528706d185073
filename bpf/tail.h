/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Takes what a thread has not handed over: in sweeps while it lives, and at the last moment that
 * its memory exists. Since Linux 6.16 that is sched_process_exit, and since 6.10 an exec has
 * sched_prepare_exec. Older kernels need the system call's entry and the fatal signal's delivery.
 */
#pragma once

#include "batch.h"
#include "end.h"

struct tail_walk {
	struct task_struct *task;
	struct thread *thread;
	struct thread *heir;
};

/*
 * An owner that was preempted just after it read the clock adds that one event late, even to a
 * generation that is closed. So that is looked at again whenever its owner has run.
 */
static __always_inline bool batch_may_have_grown(const struct batch *batch,
						 const struct task_struct *owner, __u64 runtime)
{
	return !batch->closed ||
	       (!batch->drained && (batch->runtime != runtime || BPF_CORE_READ(owner, on_cpu)));
}

static long sweep_step(__u32 index, struct tail_walk *walk)
{
	struct batch_key key;
	struct batch *batch = batch_of(walk->thread, index, &key);
	struct source source = { READER_REMOTE, walk->task, key.address };
	struct traceprobe_batch header;
	__u64 now = bpf_ktime_get_ns(), announced, token;
	__u64 runtime = walk->task->se.sum_exec_runtime;

	if (!batch)
		return 0;
	announced = READ_ONCE(batch->announced);
	/* Before the header, or its cursor could be one batch's and its token the next one's. */
	token = READ_ONCE(batch->token);
	if (batch_may_have_grown(batch, walk->task, runtime) && header_read(source, &header) &&
	    header.token == token) {
		bool follows = header_follows(batch, &header);

		if (!follows && batch->suspect == header.cursor) {
			batch_abandon(batch, &key, walk->thread);
			return 0;
		}
		if (!follows)
			batch->suspect = header.cursor;
		if (!follows || !batch_take(batch, source, &header, TAKER_SWEEP)) {
			__sync_fetch_and_add(&control.sweep_retries, 1);
			return 0;
		}
		batch->runtime = runtime;
		if (!batch->closed && announced + 2 * TRACEPROBE_GENERATION_NS < now &&
		    !header.busy && header_read(source, &header) && header.cursor == batch->cursor)
			batch->closed = true;
		/* The owner may have begun a generation in between. */
		if (__sync_fetch_and_add(&batch->announced, 0) != announced)
			batch->closed = false;
	}
	if (!control.recording)
		loss_report(walk->thread, &batch->lost, now);
	return 0;
}

SEC("iter.s/task")
int sweep_batches(struct task_iterator *iterator)
{
	struct task_struct *task = iterator->task;
	struct tail_walk walk = { .task = task };

	if (!task)
		return 0;
	if (BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid))
		control.sweep_unvisited = BPF_CORE_READ(task, signal, nr_threads);
	control.sweep_unvisited--;
	walk.thread = thread_find(task);
	if (walk.thread)
		bpf_loop(batch_list_size(walk.thread), sweep_step, &walk, 0);
	return 0;
}

static long take_step(__u32 index, struct tail_walk *walk)
{
	struct batch_key key;
	struct batch *batch = batch_of(walk->thread, index, &key);
	struct source source = { READER_ATOMIC, 0, key.address };
	struct traceprobe_batch header;

	if (!batch)
		return 0;
	if (!header_read(source, &header) || header.token != batch->token)
		walk->thread->tails_taken &= batch->drained || batch->closed;
	else if (header_follows(batch, &header))
		batch_take(batch, source, &header, TAKER_OWNER);
	else
		batch_abandon(batch, &key, walk->thread);
	return 0;
}

/* For the current thread, whose memory must still be the one that its batches are in. */
static __always_inline void tails_take(struct thread *thread)
{
	struct tail_walk walk = { .thread = thread };

	thread->tails_taken = true;
	bpf_loop(batch_list_size(thread), take_step, &walk, 0);
}

static long drop_step(__u32 index, struct tail_walk *walk)
{
	struct batch_key key;
	struct batch *batch = batch_of(walk->thread, index, &key);

	if (!batch)
		return 0;
	if (!walk->thread->tails_taken && !batch->closed && !batch->drained)
		thread_notice(walk->thread, RECORD_NOTICE_TAIL_MISSING, 0);
	loss_report(walk->thread, &batch->lost, bpf_ktime_get_ns());
	if (walk->heir)
		batch_adopt(batch, &key, walk->heir);
	else
		batch_forget(batch, &key);
	return 0;
}

/* The thread is done with its batches. A vfork child gives them back. */
static __always_inline void tails_drop(struct thread *thread, struct task_struct *task)
{
	struct tail_walk walk = { .thread = thread };

	if (thread->borrowing)
		walk.heir = thread_find(task->real_parent);
	bpf_loop(batch_list_size(thread), drop_step, &walk, 0);
	__builtin_memset(thread->batches, 0, sizeof(thread->batches));
	thread->batch_count = 0;
	thread->borrowing = false;
}

static long bequeath_step(__u32 index, struct tail_walk *walk)
{
	struct batch_key key;
	struct batch *batch = batch_of(walk->thread, index, &key);

	if (batch && !walk->heir->borrowing) {
		key.memory = walk->heir->memory;
		bpf_map_update_elem(&batches, &key, batch, BPF_ANY);
		batch = bpf_map_lookup_elem(&batches, &key);
		if (batch)
			batch->lost = 0;
	}
	if (batch)
		batch_adopt(batch, &key, walk->heir);
	return 0;
}

/* A child goes on in a copy of its parent's batches, or in the very same, from where they stand. */
static __always_inline void tails_bequeath(struct thread *parent, struct thread *child)
{
	struct tail_walk walk = { .thread = parent, .heir = child };

	tails_take(parent);
	/* What we could not take would come again as the child's. */
	if (parent->tails_taken || child->borrowing)
		bpf_loop(batch_list_size(parent), bequeath_step, &walk, 0);
	parent->tails_taken = false;
}

static __always_inline int tails_take_current(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);

	if (!thread)
		return 0;
	tails_take(thread);
	/* Its parent wakes as soon as it has let go of their memory. */
	if (thread->borrowing)
		tails_drop(thread, task);
	return 0;
}

/* The next three run after those of process.h, which were hooked first. */
SEC("tp_btf/task_newtask")
int tail_at_fork(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	__u64 flags = arguments[1];
	struct thread *parent, *child;

	/* A child that shares the memory and runs beside its parent cannot be told from it. */
	if ((flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM || flags & CLONE_THREAD)
		return 0;
	parent = thread_find(bpf_get_current_task_btf());
	child = parent ? thread_get(task) : 0;
	if (!parent || !child)
		return 0;
	child->borrowing = flags & CLONE_VM;
	child->memory = (__u64)task->mm;
	if (parent->batch_count) {
		tails_bequeath(parent, child);
		thread_introduce(child, task);
	}
	return 0;
}

SEC("tp_btf/sched_process_exec")
int tail_after_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread *thread = thread_find(task);

	if (thread && thread->batch_count) {
		tails_drop(thread, task);
		thread_restart(thread, task);
	} else if (thread) {
		thread->borrowing = false;
	}
	return 0;
}

SEC("tp_btf/sched_process_exit")
int tail_at_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread *thread = thread_find(task);

	if (!thread || !thread->batch_count)
		return 0;
	if (task->mm)
		tails_take(thread);
	tails_drop(thread, task);
	thread_end(thread, task);
	return 0;
}

SEC("raw_tp/sched_prepare_exec")
int tail_at_exec(void *context)
{
	return tails_take_current();
}

SEC("raw_tp/signal_deliver")
int tail_at_signal(__u64 *arguments)
{
	__u64 handler = 0;

	/* The handler comes first in a k_sigaction, and only the default one can be fatal. */
	bpf_probe_read_kernel(&handler, sizeof(handler), (void *)arguments[2]);
	return handler ? 0 : tails_take_current();
}

SEC("raw_tp/sys_enter")
int tail_at_syscall(__u64 *arguments)
{
	return SYSCALL_ENDS_IMAGE(arguments[1]) ? tails_take_current() : 0;
}
