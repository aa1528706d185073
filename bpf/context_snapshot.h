/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Copies a thread's registers and the live part of its stack, for the collector to unwind. These
 * are not records: they have a ring of their own, whose content is never stored.
 */
#pragma once

#include "context_kernel.h"
#include "context_thread.h"

#define SNAPSHOT_STEP 256
#define SMALLEST_PAGE 4096
#define RED_ZONE 128
#define LARGEST_STACK (64U << 20)
#define MOST_BLIND_BYTES (32U << 10) /* of a stack whose top is not known, such as a fiber's */

RING(snapshots)

struct stack_copy {
	struct bpf_dynptr *slot;
	struct task_struct *task;
	__u64 start;
	__u64 absent_page; /* the latest that could not be read */
	__u64 copied;	   /* up to the last step that could */
	__u32 offset;
};

/*
 * The bytes pass through our own stack. Some kernels take a lock to check a copy that goes straight
 * to a ring, and we may have interrupted its holder. A page that was never touched reads as zeroes.
 */
static __always_inline long stack_step(__u32 round, struct stack_copy *copy, bool is_remote)
{
	__u64 done = (__u64)round * SNAPSHOT_STEP, from = copy->start + done;
	__u64 bytes[SNAPSHOT_STEP / sizeof(__u64)];

	if (copy->absent_page == (from & -SMALLEST_PAGE))
		__builtin_memset(bytes, 0, sizeof(bytes));
	else if (is_remote ? bpf_copy_from_user_task(bytes, sizeof(bytes), (void *)from, copy->task,
						     0)
			   : bpf_probe_read_user(bytes, sizeof(bytes), (void *)from))
		copy->absent_page = from & -SMALLEST_PAGE;
	else
		copy->copied = done + SNAPSHOT_STEP;
	bpf_dynptr_write(copy->slot, copy->offset + done, bytes, sizeof(bytes), 0);
	return 0;
}

static long own_stack_step(__u32 round, struct stack_copy *copy)
{
	return stack_step(round, copy, false);
}

static long remote_stack_step(__u32 round, struct stack_copy *copy)
{
	return stack_step(round, copy, true);
}

/* The main thread's stack ends where it began, and another's at its thread-local storage. */
__noinline __u32 stack_size_above(__u64 start, __u64 task)
{
	__u64 to_main = TASK_READ(task, mm, start_stack) - start, to_own = TASK_TLS(task) - start;
	__u64 size = to_main < to_own ? to_main : to_own;

	if (size > LARGEST_STACK)
		return MOST_BLIND_BYTES;
	return size < SNAPSHOT_MAX_MEMORY ? (size + SNAPSHOT_STEP) & -SNAPSHOT_STEP
					  : SNAPSHOT_MAX_MEMORY;
}

static __always_inline bool task_has_user_stack(struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING));
}

/*
 * Fills in a snapshot of `head_size` bytes, but for its names and kernel frames. The slot must be
 * submitted, or discarded if this gives NULL. Only a sleepable program may take a remote one, of a
 * thread other than the current.
 */
static __always_inline void *snapshot_take(struct bpf_dynptr *slot, __u32 head_size,
					   struct task_struct *task, enum snapshot_extent extent,
					   bool is_remote)
{
	__u64 start = (task_register(task, STACK_POINTER) - RED_ZONE) & -SNAPSHOT_STEP;
	__u32 size = extent == SNAPSHOT_COPIED ? stack_size_above(start, pointer_number(task)) : 0;
	struct stack_copy copy = { slot, task, start, start - 1, 0, head_size };
	struct snapshot *snapshot;
	struct thread *thread;

	if (bpf_ringbuf_reserve_dynptr(&snapshots, head_size + size, 0, slot))
		return 0;
	if (is_remote)
		bpf_loop(size / SNAPSHOT_STEP, remote_stack_step, &copy, 0);
	else
		bpf_loop(size / SNAPSHOT_STEP, own_stack_step, &copy, 0);
	snapshot = bpf_dynptr_data(slot, 0, head_size);
	if (!snapshot)
		return 0;
	thread = thread_find(task);
	snapshot->is_traced = thread != 0;
	snapshot->executed_ns = thread && thread->born != task->start_time ? thread->born : 0;
	snapshot->cpu = bpf_get_smp_processor_id();
	snapshot->vdso = (__u64)BPF_CORE_READ(task, mm, context.vdso);
	snapshot->start_stack = TASK_READ(task, mm, start_stack);
	snapshot->memory_start = start;
	snapshot->memory_size = copy.copied;
	bpf_probe_read_kernel(snapshot->registers, SAVED_REGISTERS * sizeof(__u64),
			      (void *)bpf_task_pt_regs(task));
	snapshot->extent = extent == SNAPSHOT_COPIED && SAVED_IS_32_BIT(snapshot->registers)
				   ? SNAPSHOT_PC_ONLY
				   : extent;
	return snapshot;
}

/* Takes what one of the helpers for stacks has returned. */
static __always_inline void kernel_stack_count(struct kernel_stack *stack, long size)
{
	stack->count = size > 0 ? (__u64)size / sizeof(stack->addresses[0]) : 0;
}

static __always_inline void snapshot_add_kernel(struct snapshot *snapshot, void *context)
{
	struct kernel_stack *stack = &snapshot->kernel;

	kernel_stack_count(stack,
			   bpf_get_stack(context, stack->addresses, sizeof(stack->addresses), 0));
}

/* A snapshot ends no span, so its loss is only counted, and cuts none. */
static __always_inline int snapshot_lose(struct bpf_dynptr *slot, __u32 events)
{
	bpf_ringbuf_discard_dynptr(slot, BPF_RB_NO_WAKEUP);
	__sync_fetch_and_add(&control.lost, events);
	return 0;
}
