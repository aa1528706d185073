/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Holds a thread that is about to run new code until the collector has attached to it.
 *
 * The thread waits inside the probe, for a bounded time. It gets no signal and is never stopped, so
 * if the collector dies nothing is left to undo.
 */
#pragma once

#include "thread.h"

#define GATE_TIMEOUT_NS 2000000000ULL

struct gate {
	__u64 ticket;
	__u64 deadline;
	__u64 readable; /* any address in the thread's memory */
};

static __always_inline bool gate_is_open(const struct gate *gate)
{
	return READ_ONCE(control.answered[gate->ticket % CONTROL_GATES]) >= gate->ticket ||
	       !READ_ONCE(control.recording);
}

static long gate_step(__u32 round, struct gate *gate)
{
	char byte;

	/* BPF cannot sleep, but this read offers the CPU, which the collector may be waiting for.
	 */
	bpf_copy_from_user_task(&byte, 1, (void *)gate->readable, bpf_get_current_task_btf(), 0);
	return gate_is_open(gate) || bpf_ktime_get_ns() > gate->deadline;
}

static long gate_round(__u32 round, struct gate *gate)
{
	return bpf_loop(1 << 20, gate_step, gate, 0) < 1 << 20;
}

static __always_inline bool gate_ask(struct thread *thread, enum request_type type, __u64 ticket,
				     __u64 path)
{
	struct request_with_path *asked = bpf_ringbuf_reserve(&requests, sizeof(*asked), 0);
	char byte;

	if (!asked) {
		__sync_fetch_and_add(&control.requests_dropped, 1);
		return false;
	}
	asked->request = (struct request){ type, thread->pid, thread->tid, .ticket = ticket };
	asked->path[0] = 0;
	if (type == REQUEST_GATE_EXEC && !bpf_copy_from_user(&byte, 1, (void *)path)) {
		long size = bpf_probe_read_user_str(asked->path, sizeof(asked->path), (void *)path);

		thread->exec_gated = size > 0 && size < CONTROL_MAX_PATH;
	}
	bpf_ringbuf_submit(asked, BPF_RB_FORCE_WAKEUP);
	return true;
}

SEC("uprobe.s")
int on_gate(__u64 *registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers);
	struct thread *thread = thread_probed(cookie);
	struct gate gate = { .readable = registers[STACK_POINTER] };

	bool was_late;

	if (!thread || !control.recording ||
	    (COOKIE_ID(cookie) == REQUEST_GATE_THREAD_EXIT && thread->tid != thread->pid))
		return 0;
	gate.ticket = __sync_fetch_and_add(&control.tickets, 1) + 1;
	gate.deadline = bpf_ktime_get_ns() + GATE_TIMEOUT_NS;
	if (gate_ask(thread, COOKIE_ID(cookie), gate.ticket, registers[FIRST_ARGUMENT]) &&
	    !control.gate_ignored)
		bpf_loop(64, gate_round, &gate, 0);
	was_late = thread->is_late;
	thread->is_late = !gate_is_open(&gate);
	if (thread->is_late)
		control.gate_ignored = 1;
	if (thread->is_late && !was_late) {
		thread_introduce(thread, bpf_get_current_task_btf());
		thread_notice(thread, RECORD_NOTICE_ATTACHED_LATE, 0);
	}
	return 0;
}
