/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Uprobes at which a thread is held: in a registry of run-time categories and, where it cannot be
 * held at the exit of a system call, in its loader and its libc.
 */
#pragma once

#include "hold.h"

static __always_inline bool gate_ask(struct thread *thread, enum request_type type, __u64 ticket,
				     __u64 path)
{
	struct long_request *asked = bpf_ringbuf_reserve(&requests, sizeof(*asked), 0);
	char byte;

	if (!asked) {
		__sync_fetch_and_add(&control.requests_dropped, 1);
		return false;
	}
	asked->request = (struct request){ type, thread->pid, thread->tid, .ticket = ticket };
	asked->path[0] = 0;
	if (type == REQUEST_GATE_EXEC && !bpf_copy_from_user(&byte, 1, (void *)path)) {
		long size = bpf_probe_read_user_str(asked->path, sizeof(asked->path), (void *)path);

		thread->exec_flags =
			size > 0 && size < CONTROL_MAX_PATH ? REQUEST_EXECUTED_GATED : 0;
	}
	bpf_ringbuf_submit(asked, BPF_RB_FORCE_WAKEUP);
	return true;
}

static __always_inline int gate_pass(__u64 *registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers), ticket;
	enum request_type type = COOKIE_ID(cookie);
	struct thread *thread = thread_probed(registers, cookie);
	enum hold_end end;

	if (!thread || !control.recording ||
	    (type == REQUEST_GATE_THREAD_EXIT && thread->tid != thread->pid))
		return 0;
	ticket = ticket_take();
	end = hold_wait(thread, ticket, gate_ask(thread, type, ticket, registers[FIRST_ARGUMENT]),
			(struct yield){ bpf_get_current_task_btf(), registers[STACK_POINTER] });
	/* Only the tracker knows whether the new program has a loader to hold it. */
	if (end == HOLD_GAVE_WAY && type == REQUEST_GATE_EXEC)
		thread->exec_flags = REQUEST_EXECUTED_EARLY;
	else if (end != HOLD_ANSWERED)
		thread_mark_late(thread);
	return 0;
}

SEC("uprobe.s")
int on_gate(__u64 *registers)
{
	return gate_pass(registers);
}

/* The same for perf events, which a program that was loaded for uprobe_multi cannot serve. */
SEC("uprobe.s")
int on_inherited_gate(__u64 *registers)
{
	return gate_pass(registers);
}
