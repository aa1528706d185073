/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Holds a thread that is about to run new code until the collector has attached to it.
 *
 * The thread waits inside the probe, for a bounded time. It gets no signal and is never stopped, so
 * if the collector dies nothing is left to undo.
 *
 * Closing a perf event waits for the threads that are in a probe, and keeps the collector from
 * attaching meanwhile. So a thread that seems to hold up a close gives way to it, once. New code
 * has up to three gates before it, and the next one, which that close seldom waits for, holds
 * again.
 */
#pragma once

#include "thread.h"

struct gate {
	__u64 ticket;
	__u64 began;
	__u64 gave_way_to; /* the close that it has left an earlier gate for */
	__u64 readable;	   /* any address in the thread's memory */
};

static __always_inline bool gate_is_open(const struct gate *gate)
{
	return READ_ONCE(control.answered[gate->ticket % CONTROL_GATES]) >= gate->ticket ||
	       !READ_ONCE(control.recording);
}

static __always_inline bool gate_blocks_detach(const struct gate *gate, __u64 now)
{
	__u64 since = READ_ONCE(control.detaching_since);
	/* By default, twice what a close takes if nothing holds it up. */
	__u64 patience = control.gate_limit_ns / 8;

	return since && since != gate->gave_way_to && now > since + patience &&
	       now > gate->began + patience;
}

static long gate_step(__u32 round, struct gate *gate)
{
	__u64 now = bpf_ktime_get_ns();
	char byte;

	/* BPF cannot sleep, but this read offers the CPU, which the collector may need. */
	bpf_copy_from_user_task(&byte, 1, (void *)gate->readable, bpf_get_current_task_btf(), 0);
	return gate_is_open(gate) || gate_blocks_detach(gate, now) ||
	       now > gate->began + control.gate_limit_ns;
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

		thread->exec_flags =
			size > 0 && size < CONTROL_MAX_PATH ? REQUEST_EXECUTED_GATED : 0;
	}
	bpf_ringbuf_submit(asked, BPF_RB_FORCE_WAKEUP);
	return true;
}

/* The thread goes on without an answer. */
static __always_inline void gate_pass(struct thread *thread, enum request_type type, bool gives_way)
{
	if (gives_way)
		thread->gave_way_to = control.detaching_since;
	else
		control.gate_ignored = 1;
	/* Only the collector knows whether the new program has a loader to hold it. */
	if (gives_way && type == REQUEST_GATE_EXEC) {
		thread->exec_flags = REQUEST_EXECUTED_EARLY;
	} else if (!thread->is_late) {
		thread->is_late = true;
		thread_introduce(thread, bpf_get_current_task_btf());
		thread_notice(thread, RECORD_NOTICE_ATTACHED_LATE, 0);
	}
}

SEC("uprobe.s")
int on_gate(__u64 *registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers);
	enum request_type type = COOKIE_ID(cookie);
	struct thread *thread = thread_probed(cookie);
	struct gate gate = { .readable = registers[STACK_POINTER] };
	bool waits;

	if (!thread || !control.recording ||
	    (type == REQUEST_GATE_THREAD_EXIT && thread->tid != thread->pid))
		return 0;
	gate.ticket = __sync_fetch_and_add(&control.tickets, 1) + 1;
	gate.began = bpf_ktime_get_ns();
	gate.gave_way_to = thread->gave_way_to;
	waits = gate_ask(thread, type, gate.ticket, registers[FIRST_ARGUMENT]) &&
		!control.gate_ignored;
	if (waits)
		bpf_loop(64, gate_round, &gate, 0);
	if (gate_is_open(&gate))
		thread->is_late = false;
	else
		gate_pass(thread, type,
			  waits && bpf_ktime_get_ns() <= gate.began + control.gate_limit_ns);
	return 0;
}
