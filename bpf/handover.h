/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The buffered lane's probe, at which a thread hands a batch over. */
#pragma once

#include "batch.h"
#include "hold.h"

/* How far the task's CLOCK_MONOTONIC is ahead of the kernel's. */
static __always_inline __s64 clock_offset(struct task_struct *task)
{
	struct time_namespace *space = BPF_CORE_READ(task, nsproxy, time_ns);

	if (!bpf_core_field_exists(space->offsets))
		return 0;
	return BPF_CORE_READ(space, offsets.monotonic.tv_sec) * 1000000000 +
	       BPF_CORE_READ(space, offsets.monotonic.tv_nsec);
}

/* What was in a batch before we knew it is older than the session, or some other thread's. */
static __always_inline void handover_announce(struct thread *thread, const struct batch_key *key,
					      const struct traceprobe_batch *header,
					      struct batch *batch, struct batch *blank)
{
	if (!batch) {
		blank->cursor = TRACEPROBE_CURSOR_NEXT(header->cursor);
		blank->token = header->token;
		blank->handed = header->cursor;
		bpf_map_update_elem(&batches, key, blank, BPF_ANY);
		batch = bpf_map_lookup_elem(&batches, key);
	}
	if (!batch) {
		thread_notice(thread, RECORD_NOTICE_TAIL_MISSING, 0);
		return;
	}
	batch->clock_offset = blank->clock_offset;
	batch->suspect = 0;
	batch->announced = bpf_ktime_get_ns();
	batch->closed = batch->drained = thread->tails_taken = false;
	batch_adopt(batch, key, thread);
}

SEC("uprobe.s")
int on_handover(__u64 *registers)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct source source = { READER_SLEEPABLE, 0, registers[FIRST_ARGUMENT] };
	struct batch_key key = { (__u64)BPF_CORE_READ(task, mm), source.address };
	__u64 why = registers[SECOND_ARGUMENT], cookie = bpf_get_attach_cookie(registers);
	struct thread *thread = thread_probed(registers, cookie);
	struct traceprobe_batch header;
	struct batch blank = {}, *batch;
	__u64 token;

	if (!thread || !header_read(source, &header))
		return 0;
	if (clock_is_newly_forbidden(thread, task))
		thread_ask(thread,
			   &(struct request){ REQUEST_CLOCK_FORBIDDEN, thread->pid,
					      .tid = thread->tid },
			   (struct yield){ task, source.address });
	/* Another thread's batch can change hands, so read its cursor between equal tokens. */
	token = header.token;
	if (why != TRACEPROBE_HANDOVER_DRAIN)
		thread_introduce(thread, task);
	else if (!header_read(source, &header) || header.token != token)
		return 0;
	blank.clock_offset = clock_offset(task);
	blank.owner.pid = thread->pid;
	blank.owner.tid = thread->tid;
	blank.owner.pool = COOKIE_ID(cookie);
	if (why == TRACEPROBE_HANDOVER_SINGLE && cursor_is_sound(header.cursor)) {
		batch_take(&blank, source, &header, TAKER_OWNER);
		loss_report(thread, &blank.lost, bpf_ktime_get_ns());
		return 0;
	}
	batch = bpf_map_lookup_elem(&batches, &key);
	if (batch && (batch->token != header.token || !header_follows(batch, &header))) {
		if (why != TRACEPROBE_HANDOVER_DRAIN && batch->owner.tid == thread->tid &&
		    !batch->drained && (batch->token == header.token || !batch->closed))
			batch_abandon(batch, &key, thread);
		batch = 0;
	}
	/* Before our cursor moves on, or a sweep would take the difference for damage. */
	if (batch && why != TRACEPROBE_HANDOVER_DRAIN)
		batch->handed = header.cursor;
	if (batch)
		batch_take(batch, source, &header,
			   why == TRACEPROBE_HANDOVER_DRAIN ? TAKER_BYSTANDER : TAKER_OWNER_NEXT);

	if (why == TRACEPROBE_HANDOVER_NEXT) {
		handover_announce(thread, &key, &header, batch, &blank);
	} else if (batch && why == TRACEPROBE_HANDOVER_DRAIN) {
		batch->drained = true;
	} else if (batch) {
		loss_report(thread, &batch->lost, bpf_ktime_get_ns());
		batch_forget(batch, &key);
	}
	return 0;
}
