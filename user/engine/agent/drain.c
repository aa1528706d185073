/*
 * Each size is read once from shared memory, and checked. The bytes of events are passed on as they
 * are, since the decoder trusts no batch.
 */
#include "engine/agent/drain.h"

#include <sys/param.h>

#include "support/clock.h"
#include "support/table.h"

#define MOST_THREADS (1U << 17)
#define MOST_LOST_AT_ONCE (UINT64_C(1) << 40)

/* The threads that the stream has been told of, and must be told the end of. */
struct known_process {
	pid_t pid;
	ARRAY(struct known_thread {
		pid_t tid;
		uint64_t born_ns;
	})
	threads;
	UT_hash_handle hh;
};

static void record_put(struct drain *drain, const void *head, size_t head_size, const void *rest)
{
	static const char padding[8];
	const uint32_t size = ((const struct record *)head)->size;

	spool_put(drain->spool, head, head_size);
	if (size > head_size)
		spool_put(drain->spool, rest, size - head_size);
	spool_put(drain->spool, padding, RECORD_PADDED(size) - size);
	drain->moved += RECORD_PADDED(size);
}

static void stamp_put(struct drain *drain, struct record_stamp stamp, enum record_type type)
{
	stamp.head.size = sizeof(stamp);
	stamp.head.type = type;
	record_put(drain, &stamp, sizeof(stamp), NULL);
}

static void thread_note(struct drain *drain, const struct record_stamp *stamp, bool has_ended)
{
	const struct known_thread fresh = { (pid_t)stamp->tid, stamp->time };
	const pid_t pid = (pid_t)stamp->pid;
	struct known_process *process;

	HASH_FIND_INT(drain->processes, &pid, process);
	if (!process && !has_ended && HASH_COUNT(drain->processes) < MOST_THREADS &&
	    (process = calloc(1, sizeof(*process)))) {
		process->pid = pid;
		HASH_ADD_INT(drain->processes, pid, process);
		if (!HASH_ADDED(process)) {
			free(process);
			return;
		}
	}
	for (size_t i = process ? process->threads.count : 0; i--;) {
		struct known_thread *thread = &process->threads.items[i];

		if (thread->tid != fresh.tid || (!has_ended && thread->born_ns != fresh.born_ns))
			continue;
		*thread = process->threads.items[--process->threads.count];
		drain->thread_count--;
		break;
	}
	if (process && !has_ended && drain->thread_count < MOST_THREADS)
		drain->thread_count += ARRAY_PUSH(process->threads, fresh);
}

static void process_forget(struct drain *drain, struct known_process *process)
{
	HASH_DEL(drain->processes, process);
	free(process->threads.items);
	free(process);
}

/* The next program's threads may be known by now, and were born later. */
static void program_end(struct drain *drain, const struct program_end *end)
{
	struct record_stamp stamp = { .pid = (uint32_t)end->pid, .time = end->time_ns };
	struct known_process *process;
	size_t kept = 0;

	HASH_FIND_INT(drain->processes, &end->pid, process);
	if (end->signal)
		stamp_put(drain,
			  (struct record_stamp){ { .flags = (uint16_t)end->signal },
						 stamp.pid,
						 stamp.pid,
						 stamp.time,
						 .id = RECORD_NOTICE_CRASHED },
			  RECORD_NOTICE);
	if (!process)
		return;
	ARRAY_EACH(thread, process->threads) {
		stamp.tid = (uint32_t)thread->tid;
		if (thread->born_ns > end->time_ns)
			process->threads.items[kept++] = *thread;
		else
			stamp_put(drain, stamp, RECORD_THREAD_END);
	}
	drain->thread_count -= process->threads.count - kept;
	process->threads.count = kept;
	stamp.tid = 0;
	stamp_put(drain, stamp, RECORD_THREAD_END);
	if (!kept)
		process_forget(drain, process);
}

static struct record_stamp stamp_of(const struct family *family, const struct agent_entry *entry)
{
	return (struct record_stamp){
		.pid = (uint32_t)family_translate(family, entry->pid),
		.tid = (uint32_t)family_translate(family, entry->tid),
		.time = entry->clock == AGENT_CLOCK_CYCLES ? entry->time
			: entry->clock == AGENT_CLOCK_NS
				? entry->time - (uint64_t)family->clock_shift
				: clock_now(),
		.lost = entry->lost,
	};
}

static void damage_tell(struct drain *drain, const struct family *family,
			const struct agent_entry *entry)
{
	struct record_stamp stamp = stamp_of(family, entry);

	if (entry->pid <= 0 || entry->tid <= 0)
		stamp.pid = stamp.tid = (uint32_t)family->pid;
	stamp_put(drain,
		  (struct record_stamp){ .pid = stamp.pid,
					 .tid = stamp.tid,
					 .time = clock_now(),
					 .id = RECORD_NOTICE_DAMAGED_BATCH },
		  RECORD_NOTICE);
}

/* `entry` is our copy, and its cursor covers just these bytes. False if it makes no sense. */
static bool entry_put(struct drain *drain, const struct family *family,
		      const struct agent_entry *entry, const void *bytes)
{
	const uint32_t size = (uint32_t)entry->cursor, events = (uint32_t)(entry->cursor >> 32);
	struct record_batch batch = { stamp_of(family, entry), .events = events };
	struct record_stamp *stamp = &batch.stamp;

	if (entry->pid <= 0 || entry->tid <= 0)
		return false;
	if (entry->type == AGENT_ENTRY_EVENTS) {
		if (!events || events > UINT16_MAX || size < events * TRACEPROBE_EVENT_HEADER_SIZE)
			return false;
		stamp->head = (struct record){ sizeof(batch) + size, RECORD_BATCH,
					       entry->clock != AGENT_CLOCK_CYCLES };
		stamp->id = entry->pool ?: drain->direct_pool;
		record_put(drain, &batch, sizeof(batch), bytes);
		return true;
	}
	stamp->time = MIN(stamp->time, clock_now() + NS_PER_MS);
	if (entry->type == AGENT_ENTRY_THREAD_END) {
		stamp_put(drain, *stamp, RECORD_THREAD_END);
		thread_note(drain, stamp, true);
		return true;
	}
	stamp->head = (struct record){ sizeof(struct record_names), RECORD_NAMES, 0 };
	if (entry->type > AGENT_ENTRY_THREAD_END || sizeof(*stamp) + size != stamp->head.size)
		return false;
	record_put(drain, stamp, sizeof(*stamp), bytes);
	if (entry->type == AGENT_ENTRY_THREAD_BEGIN)
		thread_note(drain, stamp, false);
	return true;
}

/* Takes what is new in the entry that the progress is at. */
static bool entry_take(struct drain *drain, struct family *family, struct chunk_progress *progress,
		       const char *start, size_t size)
{
	const struct agent_entry *shared = (const void *)(start + progress->offset);
	const uint32_t taken = (uint32_t)progress->cursor;
	struct agent_entry entry = { 0 };
	uint64_t cursor = 0;
	bool is_sound = sizeof(entry) <= size && progress->offset <= size - sizeof(entry);

	if (is_sound) {
		cursor = SHARED_LOAD(shared->cursor);
		entry = *(const volatile struct agent_entry *)shared;
		entry.cursor = cursor - progress->cursor;
		entry.lost = progress->is_begun ? 0 : entry.lost;
		is_sound = (uint32_t)cursor >= taken &&
			   (uint32_t)cursor <= size - sizeof(entry) - progress->offset;
	}
	if (is_sound && !entry.cursor && (progress->is_begun || entry.type == AGENT_ENTRY_EVENTS))
		return true;
	if (!is_sound || !entry_put(drain, family, &entry, (const char *)(shared + 1) + taken)) {
		damage_tell(drain, family, &entry);
		return false;
	}
	progress->cursor = cursor;
	progress->is_begun = true;
	return true;
}

/* 0 while it runs. */
static uint64_t image_end_time(const struct family *family, uint32_t image)
{
	ARRAY_EACH(ended, family->ended_images)
		if (ended->image == image)
			return ended->time_ns;
	return 0;
}

/* Tells of a loss that no later entry will. Returns whether its program has ended. */
static bool loss_conclude(struct drain *drain, const struct family *family, struct agent_loss whose,
			  uint32_t *count)
{
	const uint64_t ended_ns = image_end_time(family, whose.image);
	struct agent_entry entry = { .pid = whose.pid, .tid = whose.tid };
	struct record_stamp stamp = stamp_of(family, &entry);

	if ((ended_ns || drain->last_ns) && whose.pid > 0 && whose.tid > 0 && SHARED_LOAD(*count)) {
		stamp.time = (ended_ns ?: drain->last_ns) - 1;
		stamp.lost = __atomic_exchange_n(count, 0, __ATOMIC_RELAXED);
		stamp_put(drain, stamp, RECORD_LOST);
	}
	return ended_ns;
}

static void losses_take(struct drain *drain, struct family *family, bool takes_all)
{
	const uint64_t lost = SHARED_LOAD(family->lease->lost);

	if (lost > family->lost_seen && lost - family->lost_seen <= MOST_LOST_AT_ONCE)
		__atomic_add_fetch(&drain->lost, lost - family->lost_seen, __ATOMIC_RELAXED);
	family->lost_seen = lost;
	for (size_t i = 0; takes_all && lost && i < AGENT_MAX_LOSSES; i++) {
		struct agent_loss *loss = &family->lease->losses[i];

		if (SHARED_LOAD(loss->tid) && loss_conclude(drain, family, *loss, &loss->count))
			*loss = (struct agent_loss){ 0 };
	}
}

static void chunk_take(struct drain *drain, struct family *family, size_t index, bool takes_all)
{
	struct chunk_progress *progress = &family->progress[index];
	const struct agent_chunk *chunk = family_chunk(family, index);
	/* In this order: what is sealed has all its entries, and what has a next one is whole. */
	const bool is_sealed = SHARED_LOAD(chunk->is_sealed);
	const uint32_t entries = SHARED_LOAD(chunk->entries);
	const size_t length = family_chunk_length(family, index);

	family->is_touched = true;
	if (!is_sealed && !takes_all)
		return;
	while (progress->entry < entries && !progress->is_damaged) {
		progress->is_damaged =
			!entry_take(drain, family, progress, (const char *)(chunk + 1),
				    length * AGENT_CHUNK_SIZE - sizeof(*chunk));
		if (progress->is_damaged || progress->entry + 1 == entries)
			break;
		*progress = (struct chunk_progress){
			.entry = progress->entry + 1,
			.offset = progress->offset + (uint32_t)sizeof(struct agent_entry) +
				  RECORD_PADDED((uint32_t)progress->cursor),
		};
	}
	/* A thread that fills its chunks is likely to go on. */
	if (is_sealed && entries &&
	    progress->offset + (uint32_t)progress->cursor > AGENT_CHUNK_SIZE / 2)
		family_warm(family, index);
	if (is_sealed)
		__atomic_add_fetch(&family->lease->freed, (uint32_t)length, __ATOMIC_RELAXED);
	if (is_sealed || image_end_time(family, SHARED_LOAD(chunk->image)))
		family_chunk_free(family, index, length);
}

static void chunks_take(struct drain *drain, struct family *family, bool takes_all)
{
	for (size_t word = 0; word < AGENT_CHUNK_WORDS; word++)
		for (uint64_t bits = SHARED_LOAD(family->lease->chunks[word]); bits;
		     bits &= bits - 1)
			chunk_take(drain, family, word * 64 + (size_t)__builtin_ctzll(bits),
				   takes_all);
}

/* It copies first and claims after, which fails if the owner has begun to reuse the batch. */
static bool tail_take(struct drain *drain, struct family *family, const struct pool *pool,
		      size_t index)
{
	const struct traceprobe_batch *batch = (const void *)pool->memory->batches[index];
	struct agent_claim *claim = &pool->memory->claims[index];
	const uint64_t seen = SHARED_LOAD(claim->cursors[family->slot]), from = AGENT_CLAIM(seen);
	const uint64_t to = SHARED_LOAD(batch->cursor);
	const uint32_t size = TRACEPROBE_CURSOR_BYTES(to - from);
	struct agent_entry entry = { AGENT_CURSOR(TRACEPROBE_CURSOR_EVENTS(to - from), size),
				     batch->base,
				     claim->pid,
				     claim->tid,
				     pool->stream_id,
				     .clock = batch->in_ns };
	const bool is_sound =
		TRACEPROBE_CURSOR_IS_WHOLE(to) && to > from &&
		TRACEPROBE_CURSOR_GENERATION(to) == TRACEPROBE_CURSOR_GENERATION(from) &&
		TRACEPROBE_CURSOR_BYTES(from) + size <= TRACEPROBE_BATCH_CAPACITY;

	if (seen == AGENT_CLAIM_BUSY)
		return image_end_time(family, claim->image);
	/* The owner moves the claim to a new generation just before the cursor. */
	if (!TRACEPROBE_CURSOR_IS_WHOLE(from) || from == to || from == TRACEPROBE_CURSOR_NEXT(to))
		return true;
	if (is_sound)
		memcpy(drain->tail, (const char *)(batch + 1) + TRACEPROBE_CURSOR_BYTES(from),
		       size);
	if (!__sync_bool_compare_and_swap(&claim->cursors[family->slot], seen,
					  is_sound ? AGENT_CLAIM(to) : AGENT_CLAIM_NONE))
		return SHARED_LOAD(claim->cursors[family->slot]) != AGENT_CLAIM_BUSY;
	entry.lost = __atomic_exchange_n(&claim->lost[family->slot], 0, __ATOMIC_RELAXED);
	if (!is_sound || !entry_put(drain, family, &entry, drain->tail))
		damage_tell(drain, family, &entry);
	return true;
}

static bool pool_sweep(struct drain *drain, struct family *family, const struct pool *pool)
{
	bool is_whole = true;

	for (size_t i = 0; i < AGENT_POOL_BATCHES; i++) {
		struct agent_claim *claim = &pool->memory->claims[i];
		uint32_t image;

		/* Batches are taken from the first on, and none after this has ever been. */
		if (!SHARED_LOAD(claim->pid) && !SHARED_LOAD(pool->memory->taken[i]))
			break;
		is_whole &= tail_take(drain, family, pool, i);
		image = SHARED_LOAD(claim->image);
		if (loss_conclude(drain, family,
				  (struct agent_loss){ claim->pid, claim->tid, image, 0 },
				  &claim->lost[family->slot]) &&
		    __sync_bool_compare_and_swap(&claim->image, image, 0))
			__atomic_store_n(&pool->memory->taken[i], 0, __ATOMIC_RELEASE);
	}
	return is_whole;
}

bool drain_family(struct drain *drain, struct family *family, bool takes_all)
{
	bool is_whole = true;
	const bool has_pools = family->pools;
	struct pool *pool, *next;

	chunks_take(drain, family, takes_all);
	/* A tail that we miss has moved to a chunk, hence the second look at those. */
	LL_FOREACH_SAFE(takes_all ? family->pools : NULL, pool, next) {
		const bool is_over = !pool->users && !family_segment_is_used(family, pool->id);

		is_whole &= pool_sweep(drain, family, pool);
		if (is_over)
			family_pool_free(family, pool);
	}
	if (takes_all && has_pools)
		chunks_take(drain, family, true);
	losses_take(drain, family, takes_all);
	if (takes_all)
		family->ended_images.count = 0;
	return is_whole;
}

bool drain_run(struct drain *drain, bool takes_all)
{
	struct family *family, *next;
	bool is_whole = true;

	spool_begin(drain->spool);
	DL_FOREACH_SAFE(drain->families->list, family, next) {
		is_whole &= drain_family(drain, family, takes_all);
		if (takes_all && family->is_over)
			family_free(drain->families, family);
	}
	for (size_t i = 0; takes_all && i < drain->ends.count; i++)
		program_end(drain, &drain->ends.items[i]);
	drain->ends.count = takes_all ? 0 : drain->ends.count;
	spool_end(drain->spool);
	return is_whole;
}

void drain_free(struct drain *drain)
{
	while (drain->processes)
		process_forget(drain, drain->processes);
	free(drain->ends.items);
}
