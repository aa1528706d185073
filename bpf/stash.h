/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * --min-duration for the direct lane, so that a dropped span takes no ring space. The decoder
 * applies it again, so whenever we are unsure we let a hit through.
 */
#pragma once

#include "thread.h"
#include "value.h"

#define STASH_DEPTH 8
#define STASH_ROOM 320

/* Begins that are held back until their spans prove long enough. */
struct stash {
	__u32 depth;
	__u32 epoch;
	struct held {
		__u64 pair;
		struct record_stamp stamp;
		char rest[STASH_ROOM - sizeof(struct record_stamp) + COPY_STEP];
	} held[STASH_DEPTH];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct stash);
} stashes SEC(".maps");

/* Sends all that is held, outermost first: a span that holds a long one is long too. */
static __noinline void stash_release(struct stash *stash, struct thread *thread, __u64 now)
{
	for (__u32 i = 0; i < STASH_DEPTH && i < stash->depth; i++) {
		struct record_stamp *stamp = &stash->held[i].stamp;
		__u64 size = stamp->head.size, began = stamp->time;

		if (size > STASH_ROOM)
			break;
		bpf_probe_read_kernel((char *)stamp + size, sizeof(began), &began);
		stamp->head.type = RECORD_LATE_HIT;
		stamp->head.size = size + sizeof(began);
		stamp->time = now - STASH_DEPTH + i;
		thread_send(thread, stamp, size + sizeof(began));
	}
	stash->depth = 0;
}

static __always_inline void stash_flush(struct task_struct *task, struct thread *thread)
{
	struct stash *stash =
		settings.min_duration_ns ? bpf_task_storage_get(&stashes, task, 0, 0) : 0;

	if (stash)
		stash_release(stash, thread, bpf_ktime_get_ns());
}

/* True if the hit has been held back, or dropped along with its begin. */
static __always_inline bool stash_takes(struct thread *thread, struct hit *hit,
					const struct site_spec *spec)
{
	struct stash *stash = bpf_task_storage_get(&stashes, bpf_get_current_task_btf(), 0,
						   BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 now = hit->record.stamp.time, depth;
	__u64 pair = spec->pair + (spec->flags & (RECORD_SITE_FRAME | TRACEPROBE_SITE_SCOPE_ID)
					   ? hit->record.values[0] << 32
					   : 0);
	struct bpf_dynptr slot;

	if (!stash)
		return false;
	if (stash->epoch != control.epoch) {
		stash_release(stash, thread, now - STASH_DEPTH);
		stash->epoch = control.epoch;
	}
	depth = READ_ONCE(stash->depth);
	if (spec->kind == TRACEPROBE_KIND_SCOPE_END || spec->kind == TRACEPROBE_KIND_END) {
		depth--;
		barrier_var(depth);
		if (depth < STASH_DEPTH && stash->held[depth].pair == pair &&
		    now - stash->held[depth].stamp.time < settings.min_duration_ns) {
			stash->depth = depth;
			return true;
		}
	} else if (depth < STASH_DEPTH && hit->record.stamp.head.size <= STASH_ROOM) {
		struct held *held = &stash->held[depth];

		held->pair = pair;
		bpf_dynptr_from_mem(&held->stamp, STASH_ROOM + COPY_STEP, 0, &slot);
		hit_write(hit, spec->count, &slot);
		stash->depth = depth + 1;
		return true;
	}
	stash_release(stash, thread, now);
	return false;
}
