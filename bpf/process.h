/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Follows traced tasks through fork, exec, renaming and exit. */
#pragma once

#include "selectors.h"

/* Run by the collector, in its own context. */
SEC("raw_tp")
int look_around(void *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u32 level = BPF_CORE_READ(task, thread_pid, level);
	struct upid *number = task_number_at(task, level);
	struct cgroup *root = BPF_CORE_READ(task, nsproxy, cgroup_ns, root_cset, dfl_cgrp);

	control.tracer = BPF_CORE_READ(task, tgid);
	control.tracer_thread = BPF_CORE_READ(task, pid);
	control.tracer_flags = BPF_CORE_READ(task, thread_info.flags);
	control.selectors.root = (__u64)root;
	control.selectors.root_level = BPF_CORE_READ(root, level);
	control.pid_level = level;
	control.pid_namespace = (__u64)BPF_CORE_READ(number, ns);
	return 0;
}

SEC("tp_btf/task_newtask")
int on_new_task(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct control_process *process;
	struct thread *child;
	__u32 parent, pid;

	if (arguments[1] & CLONE_THREAD)
		return 0;
	parent = process_traced(bpf_get_current_task_btf());
	process = parent ? bpf_map_lookup_elem(&processes, &parent) : 0;
	pid = process ? task_id(task) : 0;
	if (!process) {
		if (!selection_try(task, 0))
			return 0;
	} else if (!settings.follow && !(process->is_selected && settings.selects)) {
		if (process->watched_count && !(arguments[1] & CLONE_VM))
			request_tell(REQUEST_UNTRACED_FORK, parent, 0);
		return 0;
	} else if (!process_add(pid, process)) {
		return 0;
	} else {
		request_tell(REQUEST_FORK, pid, parent);
		if (!process->holds_children)
			return 0;
	}
	child = thread_get(task);
	if (child)
		child->must_wait = settings.can_hold;
	return 0;
}

static __always_inline void image_end(__u32 pid)
{
	struct record_stamp stamp = { { sizeof(stamp), RECORD_THREAD_END, 0 },
				      pid,
				      .time = bpf_ktime_get_ns() };

	side_write(&stamp, sizeof(stamp));
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread *thread = thread_get(task);

	if (!thread)
		return 0;
	if (!thread->batch_count)
		thread_restart(thread, task);
	thread->has_lapsed = selection_lapses(thread->pid, task);
	if (!thread->has_lapsed)
		request_tell(
			REQUEST_EXECUTED, thread->pid,
			thread->exec_flags |
				((int)arguments[1] != task->pid ? REQUEST_EXECUTED_BY_THREAD : 0));
	image_end(thread->pid);
	thread->exec_flags = 0;
	thread->must_wait = settings.can_hold;
	thread->clock_is_known = false;
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_task_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread *thread = thread_find(task);
	__u32 pid = thread ? thread->pid : process_traced(task);
	__u32 signal = task->signal->group_exit_code & 0x7f;
	bool is_last;

	/* The dying tracer's descriptors cannot close until the threads that it holds go on. */
	if ((__u32)task->tgid == control.tracer &&
	    (task->signal->flags & SIGNAL_GROUP_EXIT || task->signal->group_exec_task))
		control.recording = 0;
	if (!pid)
		return 0;
	if (!thread && signal)
		thread = thread_get(task);
	/* Several threads may see that none is left, and one of them gets to delete. */
	is_last = !task->signal->live.counter && process_remove(pid);
	if (thread && is_last && signal) {
		thread_introduce(thread, task);
		thread_notice(thread, RECORD_NOTICE_CRASHED, signal);
	}
	if (thread && !thread->batch_count)
		thread_end(thread, task);
	if (is_last)
		image_end(pid);
	if (is_last)
		request_tell(REQUEST_EXIT, pid, signal);
	else if (task->pid == task->tgid && !(task->signal->flags & SIGNAL_GROUP_EXIT) &&
		 !task->signal->group_exec_task)
		request_tell(REQUEST_LEADER_EXIT, pid, 0);
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	bool is_leader = task->pid == task->tgid;
	bool is_new = is_leader && selection_try(task, (void *)arguments[1]);
	struct thread *thread = is_leader ? thread_get(task) : thread_find(task);
	struct record_names names;

	if (thread && is_new)
		thread->must_wait = settings.can_hold;
	if (!thread || !(thread->named || is_leader))
		return 0;
	names_fill(&names, thread, task, bpf_ktime_get_ns());
	bpf_probe_read_kernel_str(names.thread, sizeof(names.thread), (void *)arguments[1]);
	if (is_leader)
		__builtin_memcpy(names.process, names.thread, sizeof(names.process));
	thread->named = side_write(&names, sizeof(names));
	return 0;
}

/* Tells of what a thread has had no later record to tell with. */
SEC("iter/task")
int sweep_threads(struct task_iterator *iterator)
{
	struct task_struct *task = iterator->task;
	struct thread *thread = task ? thread_find(task) : 0;

	if (!task || !thread)
		return 0;
	if (!control.recording)
		stash_flush(task, thread);
	loss_report(thread, &thread->lost, thread->lost_time);
	return 0;
}
