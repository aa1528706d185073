/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Which threads have kernel context. Its hooks run for every task on the machine, some with the
 * scheduler's locks held, where allocating memory can deadlock. So each traced thread gets its
 * entry beforehand: when it is made, or from a walk over those that already exist.
 */
#pragma once

#include "thread.h"

static __always_inline bool category_is_wanted(enum kernel_category which)
{
	return control.wanted[control.context.categories[which] % RECORD_MAX_CATEGORIES];
}

SEC("tp_btf/task_newtask")
int enrol_new(__u64 *arguments)
{
	thread_get((void *)arguments[0]);
	return 0;
}

SEC("iter/task")
int enrol_all(struct task_iterator *iterator)
{
	struct task_struct *task = iterator->task;

	if (task && !(task->flags & PF_EXITING))
		thread_get(task);
	return 0;
}

/* In the first pid namespace this takes one look-up, and none of process_traced's reads. */
static __always_inline __u32 process_traced_quickly(struct task_struct *task)
{
	__u32 pid = task->tgid;

	if (control.pid_level)
		return process_traced(task);
	return bpf_map_lookup_elem(&processes, &pid) ? pid : 0;
}

/*
 * On older kernels a look-up of task storage fails if it has interrupted another, and then this
 * stands in for the entry. The hooks that can interrupt run with interrupts off, so one is enough.
 */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct thread);
} stand_in SEC(".maps");

/* The task's entry, with its names sent. NULL if it is not traced, or its end has been recorded. */
static __always_inline struct thread *thread_enrolled(struct task_struct *task)
{
	struct thread *thread = thread_find(task);
	__u32 pid;

	if (thread && thread->named)
		return thread;
	if (task->flags & PF_EXITING)
		return 0;
	if (thread) {
		thread_introduce(thread, task);
		return thread;
	}
	pid = process_traced_quickly(task);
	thread = pid ? bpf_map_lookup_elem(&stand_in, &(__u32){ 0 }) : 0;
	if (!thread)
		return 0;
	thread->pid = pid;
	thread->tid = task_id(task);
	thread->born = task->start_time;
	thread->lost = 0;
	return thread;
}
