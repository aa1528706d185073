/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* kernel.process: the forks, execs and exits, of which the decoder makes a span for each program.
 */
#pragma once

#include "context_kernel.h"
#include "context_thread.h"

#define PROGRAM_STEP 256
#define LONGEST_PROGRAM_PATH 4096
#define LONGEST_ARGV (16U << 10)

static __always_inline void program_fill(struct record_program *record, const struct thread *thread,
					 struct task_struct *task,
					 enum record_program_change change)
{
	names_fill(&record->names, thread, task, bpf_ktime_get_ns());
	record->names.stamp.head = (struct record){ sizeof(*record), RECORD_PROGRAM, 0 };
	record->names.stamp.id = control.context.sites[KERNEL_PROCESS];
	record->cpu_ns = task->se.sum_exec_runtime;
	record->parent = task_id(BPF_CORE_READ(task, real_parent, group_leader));
	record->change = change;
	record->status = (task->signal->flags & SIGNAL_GROUP_EXIT) ? task->signal->group_exit_code
								   : TASK_READ(task, exit_code);
}

static __always_inline struct thread *thread_of_program(struct task_struct *task)
{
	return category_is_wanted(KERNEL_PROCESS) ? thread_find(task) : 0;
}

static __noinline int program_send(const struct thread *thread, struct task_struct *task,
				   enum record_program_change change, __u16 flags)
{
	struct record_program record;

	program_fill(&record, thread, task, change);
	record.names.stamp.head.flags = flags;
	if (!side_write(&record, sizeof(record)))
		__sync_fetch_and_add(&control.lost, 1);
	return 0;
}

struct argv_copy {
	struct bpf_dynptr *slot;
	struct task_struct *task;
	__u64 from;
	__u32 offset, size;
};

static __always_inline long argv_step(__u32 round, struct argv_copy *copy, bool is_remote)
{
	__u64 done = (__u64)round * PROGRAM_STEP, size = copy->size - done;
	void *to = bpf_dynptr_data(copy->slot, copy->offset + done, PROGRAM_STEP);
	void *from = (void *)(copy->from + done);

	if (size > PROGRAM_STEP)
		size = PROGRAM_STEP;
	if (to && is_remote)
		bpf_copy_from_user_task(to, size, from, copy->task, 0);
	else if (to)
		bpf_probe_read_user(to, size, from);
	return 0;
}

static long own_argv_step(__u32 round, struct argv_copy *copy)
{
	return argv_step(round, copy, false);
}

static long remote_argv_step(__u32 round, struct argv_copy *copy)
{
	return argv_step(round, copy, true);
}

/* The environment lies after `arg_end`, and is not read. */
static __always_inline int program_send_exec(const struct thread *thread, struct task_struct *task,
					     const char *path, bool is_remote)
{
	struct bpf_dynptr slot;
	struct argv_copy copy = { &slot, task, .from = TASK_READ(task, mm, arg_start) };
	__u64 whole = TASK_READ(task, mm, arg_end) - copy.from, wake_flag;
	struct record_program *record;
	long path_size;

	copy.size = whole < LONGEST_ARGV ? whole : LONGEST_ARGV;
	shard_reserve(shard_own(), &slot,
		      sizeof(*record) + LONGEST_PROGRAM_PATH + copy.size + PROGRAM_STEP,
		      &wake_flag);
	record = bpf_dynptr_data(&slot, 0, sizeof(*record) + LONGEST_PROGRAM_PATH);
	path_size = record ? bpf_probe_read_kernel_str(record + 1, LONGEST_PROGRAM_PATH, path) : 0;
	if (!record || path_size <= 0) {
		bpf_ringbuf_discard_dynptr(&slot, wake_flag);
		__sync_fetch_and_add(&control.lost, 1);
		return 0;
	}
	copy.offset = sizeof(*record) + path_size;
	program_fill(record, thread, task, RECORD_PROGRAM_EXEC);
	record->names.stamp.tid = thread->pid;
	record->names.stamp.head.size = copy.offset + copy.size;
	record->names.stamp.head.flags = (whole > LONGEST_ARGV ? RECORD_PROGRAM_ARGV_CUT : 0) |
					 (is_remote ? RECORD_BEFORE_ATTACH : 0);
	if (is_remote)
		bpf_loop((copy.size + PROGRAM_STEP - 1) / PROGRAM_STEP, remote_argv_step, &copy, 0);
	else
		bpf_loop((copy.size + PROGRAM_STEP - 1) / PROGRAM_STEP, own_argv_step, &copy, 0);
	bpf_ringbuf_submit_dynptr(&slot, wake_flag);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int program_at_fork(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[1];
	struct thread *thread = task->pid == task->tgid ? thread_of_program(task) : 0;

	return thread ? program_send(thread, task, RECORD_PROGRAM_FORK, 0) : 0;
}

SEC("tp_btf/sched_process_exec")
int program_at_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct linux_binprm___context *binary = (void *)arguments[2];
	struct thread *thread = thread_of_program(task);

	return thread ? program_send_exec(thread, task, BPF_CORE_READ(binary, filename), false) : 0;
}

SEC("tp_btf/sched_process_exit")
int program_at_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread *thread = thread_of_program(task);

	if (!thread)
		return 0;
	return program_send(
		thread, task,
		task->signal->live.counter ? RECORD_PROGRAM_THREAD_EXIT : RECORD_PROGRAM_EXIT, 0);
}

/* For those that were running before the category came on. A leader comes before its threads. */
SEC("iter.s/task")
int programs_find(struct task_iterator *iterator)
{
	struct task_struct *task = iterator->task;
	struct thread *thread = task ? thread_of_program(task) : 0;

	if (!task || !thread || !task->mm)
		return 0;
	if (task->pid != task->tgid)
		return program_send(thread, task, RECORD_PROGRAM_THREAD_FOUND, 0);
	if (task->flags & PF_FORKNOEXEC)
		return program_send(thread, task, RECORD_PROGRAM_FORK, RECORD_BEFORE_ATTACH);
	return program_send_exec(thread, task,
				 TASK_READ(task, mm, exe_file, f_path.dentry, d_name.name), true);
}
