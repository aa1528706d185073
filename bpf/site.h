/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The direct lane: one record for each hit of a site. */
#pragma once

#include "overhead.h"
#include "stash.h"

#define CHECK_BYTES 1024

/* An array is quicker to read, and slow to make large, so only the first ids are in one. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, CONTROL_FIRST_SPECS);
	__type(key, __u32);
	__type(value, struct site_spec);
} first_specs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, CONTROL_MAX_SPECS);
	__type(key, __u32);
	__type(value, struct site_spec);
} specs SEC(".maps");

/* Strictly later than the thread's last hit, so that sorting by time keeps its order. */
static __always_inline __u64 thread_time(struct thread *thread)
{
	__u64 now = bpf_ktime_get_ns();

	thread->last_time = now > thread->last_time ? now : thread->last_time + 1;
	return thread->last_time;
}

static __always_inline bool hit_send(struct thread *thread, const struct site_spec *spec)
{
	struct hit *hit = &thread->hit;
	__u64 size = hit->record.stamp.head.size, wake_flag;
	__u32 shard = shard_own();
	struct bpf_dynptr slot;

	barrier_var(size);
	hit->record.stamp.head.flags |= shard_enter(&thread->shard, shard);
	thread->unchecked += size;
	if (!spec->has_strings && thread->unchecked < CHECK_BYTES)
		return size <= sizeof(hit->record) &&
		       !bpf_ringbuf_output(shard_at(shard), &hit->record, size, BPF_RB_NO_WAKEUP);
	thread->unchecked = 0;
	if (!spec->has_strings)
		return size <= sizeof(hit->record) && shard_write(shard, &hit->record, size);
	if (!shard_reserve(shard, &slot, size + COPY_STEP, &wake_flag)) {
		bpf_ringbuf_discard_dynptr(&slot, wake_flag);
		return false;
	}
	hit_write(hit, spec->count, &slot);
	bpf_ringbuf_submit_dynptr(&slot, wake_flag);
	return true;
}

SEC("uprobe.s")
int on_site(__u64 *registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers);
	__u32 id = COOKIE_ID(cookie);
	const struct site_spec *spec;
	struct record_stamp *stamp;
	struct thread *thread;

	if (!control.wanted[COOKIE_CATEGORY(cookie)])
		return 0;
	thread = thread_probed(registers, cookie);
	spec = bpf_map_lookup_elem(&first_specs, &id);
	if (!spec)
		spec = bpf_map_lookup_elem(&specs, &id);
	if (!thread || !spec)
		return 0;
	if (!thread->named)
		thread_introduce(thread, bpf_get_current_task_btf());

	stamp = &thread->hit.record.stamp;
	stamp_fill(stamp, thread, RECORD_HIT, sizeof(*stamp), thread_time(thread));
	stamp->id = id;
	load_count(thread, id, stamp->time);
	hit_read(&thread->hit, registers, spec);
	if (settings.min_duration_ns && spec->may_be_stashed &&
	    stash_takes(thread, &thread->hit, spec))
		return 0;
	stamp->lost = loss_take(&thread->lost);
	if (!hit_send(thread, spec)) {
		loss_return(&thread->lost, stamp->lost);
		thread_lose(thread, stamp->time);
	}
	return 0;
}
