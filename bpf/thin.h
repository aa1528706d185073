/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * --sample and --min-duration for the direct lane, so that a dropped span takes no ring space. The
 * decoder applies both again, so whenever we are unsure we let a hit through.
 */
#pragma once

#include "thread.h"
#include "value.h"

static __always_inline bool kind_begins(__u8 kind)
{
	return kind == TRACEPROBE_KIND_SCOPE || kind == TRACEPROBE_KIND_BEGIN;
}

static __always_inline bool kind_ends(__u8 kind)
{
	return kind == TRACEPROBE_KIND_SCOPE_END || kind == TRACEPROBE_KIND_END;
}

/*
 * We cannot see the spans in a thread's batches, or that a function was left by longjmp. Once a
 * thread has had either outside a span of ours, the decoder samples it.
 */
static __always_inline bool sample_applies(struct thread *thread, const struct site_spec *spec)
{
	if (settings.sample <= 1 || thread->outermost_depth)
		return settings.sample > 1;
	thread->has_frames |= spec->flags & RECORD_SITE_FRAME;
	return !thread->batch_count && !thread->has_frames;
}

/* Only the outermost span's own pair is counted, so an inner end that never comes does no harm. */
static __always_inline bool sample_keeps(struct thread *thread, const struct site_spec *spec)
{
	bool keep;

	if (thread->sample_epoch != control.epoch) {
		thread->sample_epoch = control.epoch;
		thread->outermost_depth = 0;
	}
	if (spec->flags & RECORD_SITE_EXCLUSIVE && spec->pair == thread->outermost_pair)
		thread->outermost_depth = 0;
	if (!thread->outermost_depth) {
		if (!kind_begins(spec->kind))
			return true;
		thread->outermost_pair = spec->pair;
		thread->skipping = thread->outermost_seen++ % settings.sample != 0;
	}
	/* An async span may end outside the span that it began in. */
	keep = !thread->skipping || (spec->kind >= TRACEPROBE_KIND_ASYNC_BEGIN &&
				     spec->kind <= TRACEPROBE_KIND_ASYNC_END);
	if (spec->pair == thread->outermost_pair)
		thread->outermost_depth += kind_begins(spec->kind) - kind_ends(spec->kind);
	return keep;
}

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
	__u64 pair =
		spec->pair + (spec->flags & RECORD_SITE_FRAME ? hit->record.values[0] << 32 : 0);
	struct bpf_dynptr slot;

	if (!stash)
		return false;
	if (stash->epoch != control.epoch) {
		stash_release(stash, thread, now - STASH_DEPTH);
		stash->epoch = control.epoch;
	}
	depth = READ_ONCE(stash->depth);
	if (kind_ends(spec->kind)) {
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
