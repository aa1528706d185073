/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Copies events out of the buffered lane's batches.
 *
 * For each batch we keep our own cursor: how far it has been copied. The owner hands a batch over
 * before it reuses it, while sweeps and dying threads take what is there so far. Each claims its
 * part by swapping the cursor, so no event is copied twice. A bystander copies first and claims
 * after, and so fails if the owner has meanwhile begun to overwrite the bytes. The owner reserves
 * ring space before it claims, so that the collector can see that something is on its way.
 */
#pragma once

#include "thread.h"

#define BIG_STEP 4096
#define SMALL_STEP 256

struct batch_key {
	__u64 memory;
	__u64 address;
};

struct batch_owner {
	__u32 pid;
	__u32 tid;
	__u32 pool;
};

struct batch {
	__u64 cursor;
	__u64 token;
	__u64 announced;    /* when this generation began */
	__u64 runtime;	    /* its owner's CPU time at the last sweep */
	__u64 handed;	    /* its owner's cursor at the last hand-over */
	__u64 suspect;	    /* the cursor that the last sweep could not use */
	__s64 clock_offset; /* of its owner's time namespace */
	__u64 lost;	    /* events dropped since the last that were sent */
	struct batch_owner owner;
	__u8 shard;   /* for shard_enter */
	bool closed;  /* this generation is too old to grow, and all of it has been taken */
	bool drained; /* its file may have gone since */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, struct batch_key);
	__type(value, struct batch);
} batches SEC(".maps");

enum reader {
	READER_SLEEPABLE, /* the current task's memory, from a uprobe */
	READER_ATOMIC,	  /* the same, from a tracepoint */
	READER_REMOTE,	  /* another task's */
};

enum taker {
	TAKER_OWNER,	  /* takes all that there is */
	TAKER_OWNER_NEXT, /* and starts the next generation */
	TAKER_BYSTANDER,  /* loses what does not fit the ring */
	TAKER_SWEEP,	  /* leaves that for the next sweep */
};

/* A batch, and the way to read it. */
struct source {
	enum reader reader;
	struct task_struct *task;
	__u64 address;
};

static __always_inline long source_read(struct source source, void *to, __u64 size, __u64 offset)
{
	void *from = (void *)(source.address + offset);

	if (source.reader == READER_SLEEPABLE)
		return bpf_copy_from_user(to, size, from);
	if (source.reader == READER_ATOMIC)
		return bpf_probe_read_user(to, size, from);
	return bpf_copy_from_user_task(to, size, from, source.task, 0);
}

/* The cursor is read first, because what it covers is in place by the time it is stored. */
static __always_inline bool header_read(struct source source, struct traceprobe_batch *header)
{
	return !source_read(source, header, sizeof(header->cursor), 0) &&
	       !source_read(source, &header->base, sizeof(*header) - sizeof(header->cursor),
			    sizeof(header->cursor));
}

/* If not, another thread was storing it just then, or the process has overwritten it. */
static __always_inline bool cursor_is_sound(__u64 cursor)
{
	__u32 bytes = TRACEPROBE_CURSOR_BYTES(cursor);

	return TRACEPROBE_CURSOR_IS_WHOLE(cursor) && bytes <= TRACEPROBE_BATCH_CAPACITY &&
	       TRACEPROBE_CURSOR_EVENTS(cursor) * TRACEPROBE_EVENT_HEADER_SIZE <= bytes;
}

/*
 * Whether the header goes on from what we have taken, or its owner has yet to begin the generation
 * that it has announced. A closed batch may have been used while our probe was away.
 */
static __always_inline bool header_follows(const struct batch *batch,
					   const struct traceprobe_batch *header)
{
	__u64 ours = READ_ONCE(batch->cursor), theirs = header->cursor;

	if (!cursor_is_sound(theirs))
		return false;
	if (TRACEPROBE_CURSOR_GENERATION(theirs) != TRACEPROBE_CURSOR_GENERATION(ours))
		return batch->closed || (theirs == batch->handed && header->busy);
	return TRACEPROBE_CURSOR_BYTES(theirs) >= TRACEPROBE_CURSOR_BYTES(ours);
}

/* The events between our cursor and the owner's, as a cursor: their count and size. */
static __always_inline __u32 cursor_distance(__u64 ours, __u64 theirs)
{
	bool has_grown =
		TRACEPROBE_CURSOR_GENERATION(theirs) == TRACEPROBE_CURSOR_GENERATION(ours) &&
		TRACEPROBE_CURSOR_BYTES(theirs) > TRACEPROBE_CURSOR_BYTES(ours);

	return has_grown ? theirs - ours : 0;
}

struct batch_copy {
	struct bpf_dynptr *slot;
	struct task_struct *task;
	__u64 from;
	__u64 size;
	long failure;
};

/* A piece of a slot must have a constant size: big ones while they fit, and then small ones. */
static __always_inline long batch_copy_step(enum reader reader, __u64 round,
					    struct batch_copy *copy)
{
	struct source source = { reader, copy->task, copy->from };
	__u64 big = copy->size / BIG_STEP, done, size;
	void *to;

	if (round < big) {
		done = round * BIG_STEP;
		to = bpf_dynptr_data(copy->slot, sizeof(struct record_batch) + done, BIG_STEP);
		copy->failure = to ? source_read(source, to, BIG_STEP, done) : -1;
	} else {
		done = big * BIG_STEP + (round - big) * SMALL_STEP;
		to = bpf_dynptr_data(copy->slot, sizeof(struct record_batch) + done, SMALL_STEP);
		size = copy->size - done;
		barrier_var(size);
		if (size > SMALL_STEP)
			size = SMALL_STEP;
		copy->failure = to ? source_read(source, to, size, done) : -1;
	}
	return copy->failure != 0;
}

static long copy_sleepable(__u32 round, struct batch_copy *copy)
{
	return batch_copy_step(READER_SLEEPABLE, round, copy);
}

static long copy_atomic(__u32 round, struct batch_copy *copy)
{
	return batch_copy_step(READER_ATOMIC, round, copy);
}

static long copy_remote(__u32 round, struct batch_copy *copy)
{
	return batch_copy_step(READER_REMOTE, round, copy);
}

/* Copies the last `part` of the batch's events. */
static __always_inline bool batch_copy(struct source source, __u64 cursor, __u32 part,
				       struct bpf_dynptr *slot)
{
	__u64 size = TRACEPROBE_CURSOR_BYTES(part);
	struct batch_copy copy = {
		.slot = slot,
		.task = source.task,
		.from = source.address + sizeof(struct traceprobe_batch) +
			TRACEPROBE_CURSOR_BYTES(cursor) - size,
		.size = size,
	};
	void *whole = bpf_dynptr_data(slot, sizeof(struct record_batch), TRACEPROBE_BATCH_CAPACITY);

	/* A full batch, which is the usual one under load, goes in one piece. */
	barrier_var(size);
	if (whole && size <= TRACEPROBE_BATCH_CAPACITY)
		return !source_read(source, whole, size, copy.from - source.address);
	bpf_loop(size / BIG_STEP + (size % BIG_STEP + SMALL_STEP - 1) / SMALL_STEP,
		 source.reader == READER_SLEEPABLE ? copy_sleepable
		 : source.reader == READER_ATOMIC  ? copy_atomic
						   : copy_remote,
		 &copy, 0);
	return !copy.failure;
}

/* An entry's memory is reused at once, so a bystander that still has it must be able to tell. */
static __always_inline void batch_forget(struct batch *batch, const struct batch_key *key)
{
	batch->token = 0;
	bpf_map_delete_elem(&batches, key);
}

/* Its events cannot be counted. Its owner announces it anew with its next generation. */
static __noinline void batch_abandon(struct batch *batch, const struct batch_key *key,
				     const struct thread *thread)
{
	thread_notice(thread, RECORD_NOTICE_DAMAGED_BATCH, 0);
	loss_report(thread, &batch->lost, bpf_ktime_get_ns());
	batch_forget(batch, key);
}

static __always_inline void batch_submit(struct batch *batch, struct batch_owner owner,
					 const struct traceprobe_batch *header, __u32 part,
					 __u16 flags, struct bpf_dynptr *slot, __u64 wake_flag)
{
	struct record_batch *record = bpf_dynptr_data(slot, 0, sizeof(*record));
	__u64 time = header->in_ns == TRACEPROBE_CLOCK_NONE ? bpf_ktime_get_ns()
		     : header->in_ns			    ? header->base - batch->clock_offset
							    : header->base;

	if (record)
		*record = (struct record_batch){
			.stamp = {
				.head = { sizeof(*record) + TRACEPROBE_CURSOR_BYTES(part), RECORD_BATCH,
					  flags | (header->in_ns ? RECORD_BATCH_IN_NS : 0) },
				.pid = owner.pid,
				.tid = owner.tid,
				.time = time,
				.id = owner.pool,
				.lost = loss_take(&batch->lost),
			},
			.events = TRACEPROBE_CURSOR_EVENTS(part),
		};
	bpf_ringbuf_submit_dynptr(slot, wake_flag);
}

/* Sends the events that `header` shows and we have not taken. False if some are left there. */
static __always_inline bool batch_take(struct batch *batch, struct source source,
				       const struct traceprobe_batch *header, enum taker taker)
{
	__u64 ours = READ_ONCE(batch->cursor), wake_flag;
	__u64 next =
		taker == TAKER_OWNER_NEXT ? TRACEPROBE_CURSOR_NEXT(header->cursor) : header->cursor;
	__u32 part = cursor_distance(ours, header->cursor);
	__u32 size = sizeof(struct record_batch) + TRACEPROBE_CURSOR_BYTES(part) + SMALL_STEP;
	struct batch_owner owner = batch->owner;
	struct bpf_dynptr slot;
	bool has_room, copied;
	__u32 shard;

	if (!part) {
		if (taker == TAKER_OWNER_NEXT)
			batch->cursor = next;
		return true;
	}
	shard = shard_with_room(size);
	has_room = shard_reserve(shard, &slot, size, &wake_flag);
	if (taker <= TAKER_OWNER_NEXT)
		part = cursor_distance(__sync_lock_test_and_set(&batch->cursor, next),
				       header->cursor);
	copied = has_room && batch_copy(source, header->cursor, part, &slot);
	/* What a sweep could not read twice in a row is lost. A full ring is worth waiting for. */
	if (taker == TAKER_SWEEP && !copied && (!has_room || batch->suspect != header->cursor)) {
		batch->suspect = has_room ? header->cursor : 0;
		bpf_ringbuf_discard_dynptr(&slot, BPF_RB_NO_WAKEUP);
		return false;
	}
	if (taker > TAKER_OWNER_NEXT &&
	    (READ_ONCE(batch->token) != header->token ||
	     __sync_val_compare_and_swap(&batch->cursor, ours, next) != ours))
		part = 0;
	if (copied && part) {
		batch_submit(batch, owner, header, part, shard_enter(&batch->shard, shard), &slot,
			     wake_flag);
		return true;
	}
	bpf_ringbuf_discard_dynptr(&slot, wake_flag);
	__sync_fetch_and_add(&control.lost, TRACEPROBE_CURSOR_EVENTS(part));
	__sync_fetch_and_add(&batch->lost, TRACEPROBE_CURSOR_EVENTS(part));
	return true;
}

/* The thread's `index`th batch, if it still owns it. */
static __always_inline struct batch *batch_of(const struct thread *thread, __u32 index,
					      struct batch_key *key)
{
	struct batch *batch;

	*key = (struct batch_key){ thread->memory, thread->batches[index % THREAD_MAX_BATCHES] };
	batch = bpf_map_lookup_elem(&batches, key);
	return batch && batch->owner.tid == thread->tid ? batch : 0;
}

static __always_inline __u32 batch_list_size(const struct thread *thread)
{
	return thread->batch_count < THREAD_MAX_BATCHES ? thread->batch_count : THREAD_MAX_BATCHES;
}

/* Makes the batch the thread's. In a full list it takes the place of the oldest. */
static __noinline void batch_adopt(struct batch *batch, const struct batch_key *key,
				   struct thread *thread)
{
	struct batch_key oldest_key;
	struct batch *oldest;

	batch->owner.pid = thread->pid;
	batch->owner.tid = thread->tid;
	thread->memory = key->memory;
	for (__u32 i = 0; i < THREAD_MAX_BATCHES; i++)
		if (thread->batches[i] == key->address)
			return;
	oldest = batch_of(thread, thread->batch_count, &oldest_key);
	if (oldest && !oldest->closed && !oldest->drained)
		thread_notice(thread, RECORD_NOTICE_TAIL_MISSING, 0);
	else if (oldest)
		batch_forget(oldest, &oldest_key);
	thread->batches[thread->batch_count++ % THREAD_MAX_BATCHES] = key->address;
}
