/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* kernel.syscall: a span for each call, from a site for its number and one end that all share. */
#pragma once

#include "context_thread.h"

struct call {
	bool is_open; /* its begin was sent, so a call that we met halfway has no end either */
	bool is_exec;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct call);
} calls SEC(".maps");

static __noinline void call_send(struct thread *thread, __u32 site, bool has_value, __u64 value)
{
	struct {
		struct record_stamp stamp;
		__u64 value;
	} record = { .value = value };
	__u32 size = has_value ? sizeof(record) : sizeof(record.stamp);

	stamp_fill(&record.stamp, thread, RECORD_HIT, size, bpf_ktime_get_ns());
	record.stamp.id = site;
	thread_send(thread, &record.stamp, size);
}

SEC("tp_btf/sys_enter")
int on_call(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = category_is_wanted(KERNEL_SYSCALL) ? thread_find(task) : 0;
	const struct control_context *sites = &control.context;
	__u64 number = arguments[1];
	struct call *call;
	bool is_native;
	__u32 site;

	if (!thread)
		return 0;
	is_native = !TASK_CALLS_32_BIT(task);
	if (is_native && SYSCALL_IS_PROBE(number))
		return 0;
	thread_introduce(thread, task);
	call = bpf_task_storage_get(&calls, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!call) {
		thread_lose(thread, bpf_ktime_get_ns());
		return 0;
	}
	call->is_open = true;
	call->is_exec = is_native && SYSCALL_ENDS_IMAGE(number);
	site = is_native && number < CONTROL_MAX_CALLS ? sites->calls[number] : 0;
	if (site)
		call_send(thread, site, false, 0);
	else
		call_send(thread, is_native ? sites->unnamed_call : sites->call_32_bit, true,
			  number);
	return 0;
}

static __always_inline int call_end(struct task_struct *task, struct call *call, __u64 result)
{
	struct thread *thread = call && call->is_open ? thread_find(task) : 0;

	if (!thread)
		return 0;
	call->is_open = false;
	if (category_is_wanted(KERNEL_SYSCALL))
		call_send(thread, control.context.call_end, true, result);
	return 0;
}

SEC("tp_btf/sys_exit")
int on_return(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return call_end(task, bpf_task_storage_get(&calls, task, 0, 0), arguments[1]);
}

/*
 * A successful exec returns to another program, after the thread's spans have been cut. So it ends
 * here, where the old program is gone and the task takes the new one's name.
 */
SEC("tp_btf/task_rename")
int on_no_return(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call *call = bpf_task_storage_get(&calls, task, 0, 0);

	return call && call->is_exec ? call_end(task, call, 0) : 0;
}
