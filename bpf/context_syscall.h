/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* kernel.syscall: a span for each call, from a site for its number and one end that all share. */
#pragma once

#include "context_argument.h"
#include "context_thread.h"

struct call {
	struct call_values values;
	bool is_open; /* its begin was sent, so a call that we met halfway has no end either */
	bool is_exec;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct call);
} calls SEC(".maps");

/* The record is made just before its fields, over their size. */
struct call_space {
	__u8 head[sizeof(struct record_stamp) + sizeof(__u64) - sizeof(__u32)];
	struct call_fields fields;
};

/* One for each program, as a program does not run twice at once on a CPU. */
enum {
	SPACE_OF_CALL,
	SPACE_OF_RETURN,
	SPACE_OF_NO_RETURN,
	CALL_SPACES
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, CALL_SPACES);
	__type(key, __u32);
	__type(value, struct call_space);
} call_spaces SEC(".maps");

static __noinline void call_send(struct thread *thread, __u32 site, __u64 value, bool has_value)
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

static __always_inline struct call_space *call_space_get(__u32 index)
{
	struct call_space *space = bpf_map_lookup_elem(&call_spaces, &index);

	if (space)
		space->fields.size = 0;
	return space;
}

static __always_inline void call_send_fields(struct thread *thread, struct call_space *space,
					     __u32 site, __u64 value, bool has_value)
{
	__u64 size = READ_ONCE(space->fields.size), unused = has_value ? 0 : sizeof(value);
	struct record_stamp *stamp = (void *)space + unused;

	barrier_var(size);
	if (!size || size > sizeof(space->fields.bytes)) {
		call_send(thread, site, value, has_value);
		return;
	}
	size += sizeof(*stamp) + sizeof(value) - unused;
	*(__u64 *)((void *)space + sizeof(*stamp)) = value;
	stamp_fill(stamp, thread, (enum record_type)RECORD_CALL, size, bpf_ktime_get_ns());
	stamp->id = site;
	thread_send(thread, stamp, size);
}

SEC("tp_btf/sys_enter")
int on_call(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = category_is_wanted(KERNEL_SYSCALL) ? thread_find(task) : 0;
	const struct control_context *sites = &control.context;
	const struct control_call *known;
	__u64 number = arguments[1];
	struct call_space *space;
	struct call *call;
	bool is_native;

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
	call->values.pending = 0;
	known = &sites->calls[number % CONTROL_MAX_CALLS];
	if (!is_native || number >= CONTROL_MAX_CALLS || !known->site) {
		call_send(thread, is_native ? sites->unnamed_call : sites->call_32_bit, number,
			  true);
	} else if (known->has_arguments && (space = call_space_get(SPACE_OF_CALL))) {
		call_values_fill(&call->values, task, number, (const __u64 *)arguments[0]);
		arguments_add(&space->fields, &call->values, -1);
		call_send_fields(thread, space, known->site, 0, false);
	} else {
		call_send(thread, known->site, 0, false);
	}
	return 0;
}

/* The thread, if the call's end is to be sent. */
static __always_inline struct thread *call_close(struct task_struct *task, struct call *call)
{
	if (!call->is_open)
		return 0;
	call->is_open = false;
	return category_is_wanted(KERNEL_SYSCALL) ? thread_find(task) : 0;
}

SEC("tp_btf/sys_exit")
int on_return(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call *call = bpf_task_storage_get(&calls, task, 0, 0);
	struct thread *thread = call ? call_close(task, call) : 0;
	__u32 site = control.context.sites[KERNEL_SYSCALL];
	struct call_space *space;

	if (!call || !thread)
		return 0;
	if (call->values.pending && (space = call_space_get(SPACE_OF_RETURN))) {
		arguments_add(&space->fields, &call->values, arguments[1]);
		call_send_fields(thread, space, site, arguments[1], true);
	} else {
		call_send(thread, site, arguments[1], true);
	}
	return 0;
}

/*
 * A successful exec returns to another program, after the thread's spans have been cut. So it ends
 * here, where the old program is gone and the task takes the new one's name. If its path could not
 * be read at the start, that of the file which it has led to stands in.
 */
SEC("tp_btf/task_rename")
int on_no_return(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call *call = bpf_task_storage_get(&calls, task, 0, 0);
	struct thread *thread = call && call->is_exec ? call_close(task, call) : 0;
	struct call_space *space = call_space_get(SPACE_OF_NO_RETURN);

	if (!call || !thread || !space)
		return 0;
	if (call->values.pending)
		field_add_path(&space->fields, RECORD_KEY_PATH, call->values.task,
			       (__u64)TASK_READ(task, mm, exe_file));
	call_send_fields(thread, space, control.context.sites[KERNEL_SYSCALL], 0, true);
	return 0;
}
