#include "decode/reorder.h"

#include <string.h>
#include <sys/param.h>

#include "support/clock.h"

#define ONE_NS_A_TICK (UINT64_C(1) << 32)
#define SLOWEST_RATE (UINT64_C(1) << 40)
#define THREAD_SLOTS 1024
#define MIXED UINT32_MAX

static bool run_ends_at(const struct run *run, size_t offset)
{
	return !run->events && !run->is_old && run->end == offset;
}

bool reorder_add(struct reorder *reorder, size_t offset)
{
	const struct record_stamp *stamp =
		(const struct record_stamp *)(reorder->bytes.items + offset);
	size_t count = reorder->runs.count;
	struct run run = { .at = offset, .end = offset + RECORD_PADDED(stamp->head.size) };
	bool continues = count && run_ends_at(&reorder->runs.items[count - 1], offset) &&
			 stamp->time >= reorder->latest_time;

	reorder->latest_time = stamp->time;
	if (stamp->head.type == RECORD_BATCH) {
		run.stamp = *stamp;
		run.events = ((const struct record_batch *)stamp)->events;
		run.at += sizeof(struct record_batch);
		run.end = offset + stamp->head.size;
	} else if (continues) {
		reorder->runs.items[count - 1].end = run.end;
		return true;
	}
	return ARRAY_RESERVE(reorder->heap, reorder->runs.count + 1) &&
	       ARRAY_PUSH(reorder->runs, run);
}

size_t reorder_extend(struct reorder *reorder, size_t offset, size_t most)
{
	struct run *run =
		reorder->runs.count ? &reorder->runs.items[reorder->runs.count - 1] : NULL;
	const uint8_t *start = reorder->bytes.items + offset;
	uint64_t time = reorder->latest_time;
	size_t size = 0;

	if (!run || !run_ends_at(run, offset))
		return 0;
	while (most - size >= sizeof(struct record_stamp)) {
		const struct record_stamp *stamp = (const struct record_stamp *)(start + size);
		size_t padded = RECORD_PADDED((size_t)stamp->head.size);

		if (stamp->head.type != RECORD_HIT || stamp->head.size < sizeof(*stamp) ||
		    stamp->head.size > RECORD_MAX_SIZE || padded > most - size ||
		    stamp->time < time)
			break;
		time = stamp->time;
		size += padded;
	}
	reorder->latest_time = time;
	run->end += size;
	return size;
}

static uint64_t rate_between(const struct record_clock *from, const struct record_clock *to,
			     uint64_t otherwise)
{
	unsigned __int128 rate;

	if (!from->time || to->cycles <= from->cycles || to->time <= from->time)
		return otherwise;
	rate = ((unsigned __int128)(to->time - from->time) << 32) / (to->cycles - from->cycles);
	return rate < SLOWEST_RATE ? (uint64_t)rate : otherwise;
}

static void run_prepare(const struct reorder *reorder, struct run *run, uint64_t line_rate)
{
	const uint8_t *head = reorder->bytes.items + run->at;
	int64_t ticks = (int64_t)(run->stamp.time - reorder->clock.cycles);
	__int128 base = run->stamp.time;

	if (!run->events) {
		run->time = ((const struct record_stamp *)head)->time;
		return;
	}
	run->rate = ONE_NS_A_TICK;
	if (!(run->stamp.head.flags & RECORD_BATCH_IN_NS)) {
		run->rate = ticks < -(2 << TRACEPROBE_EVENT_TIME_BITS) ? reorder->steady_rate
								       : line_rate;
		base = reorder->clock.time + ((__int128)ticks * run->rate >> 32);
	}
	/* A batch is announced while the session runs, so an earlier time has been overwritten. */
	if (base + NS_PER_S < reorder->origin_ns)
		base = REORDER_LATEST_TIME;
	run->base_ns = (uint64_t)MAX(MIN(base, REORDER_LATEST_TIME), 0);
	run->time = batch_event_time(head, run->base_ns, run->rate);
}

/*
 * A thread's batches of one pool follow each other. A batch of one event may be a signal handler's,
 * from the middle of another. Threads that share a slot here only lose a shortcut.
 */
static void runs_find_alone(struct reorder *reorder)
{
	uint32_t pools[THREAD_SLOTS] = { 0 };

	ARRAY_EACH(run, reorder->runs) {
		uint32_t *pool = &pools[run->stamp.tid % THREAD_SLOTS];

		if (run->events)
			*pool = run->events > 1 && (!*pool || *pool == run->stamp.id)
					? run->stamp.id
					: MIXED;
		for (size_t at = run->at; !run->events && at < run->end;) {
			const struct record_stamp *record =
				(const void *)(reorder->bytes.items + at);

			pools[record->tid % THREAD_SLOTS] = MIXED;
			at += RECORD_PADDED(record->head.size);
		}
	}
	ARRAY_EACH(run, reorder->runs)
		run->is_alone = pools[run->stamp.tid % THREAD_SLOTS] != MIXED;
}

/* Of two at one time, the one that came first. */
static inline bool run_precedes(const struct run *a, const struct run *b)
{
	return a->time < b->time || (a->time == b->time && a < b);
}

static inline void heap_sink(struct run **heap, size_t count, size_t at)
{
	struct run *run = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && run_precedes(heap[child + 1], heap[child]);
		if (!run_precedes(heap[child], run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

static void merge(struct reorder *reorder, uint64_t ceiling, bool all, reorder_take_fn *take,
		  void *context)
{
	struct run **heap = reorder->heap.items;
	size_t count = reorder->heap.count;

	for (size_t i = count / 2; i--;)
		heap_sink(heap, count, i);
	while (count) {
		struct run *run = heap[0];
		uint64_t limit = all || run->is_old ? UINT64_MAX : ceiling;

		if (run->time <= limit) {
			for (size_t child = 1; child <= 2 && child < count; child++)
				limit = MIN(limit, heap[child]->time);
			take(context, reorder->bytes.items, run, limit, ceiling);
		}
		if (run->at == run->end || (run->time > ceiling && !all && !run->is_old))
			heap[0] = heap[--count];
		if (count)
			heap_sink(heap, count, 0);
	}
}

void reorder_release(struct reorder *reorder, const struct record_clock *clock,
		     reorder_take_fn *take, void *context)
{
	uint64_t line_rate = reorder->steady_rate;

	if (clock) {
		bool is_second_old = clock->time - reorder->steady_since.time >= NS_PER_S;

		if (is_second_old || !reorder->is_steady)
			reorder->steady_rate =
				rate_between(&reorder->steady_since, clock, reorder->steady_rate);
		reorder->is_steady |= is_second_old && reorder->steady_since.time;
		if (is_second_old || !reorder->steady_since.time)
			reorder->steady_since = *clock;
		line_rate = rate_between(&reorder->clock, clock, reorder->steady_rate);
	}
	reorder->heap.count = 0;
	ARRAY_EACH(run, reorder->runs) {
		run_prepare(reorder, run, line_rate);
		reorder->heap.items[reorder->heap.count++] = run;
	}
	if (reorder->finds_alone)
		runs_find_alone(reorder);
	merge(reorder, clock ? MIN(clock->time, REORDER_LATEST_TIME) : REORDER_LATEST_TIME, !clock,
	      take, context);
	if (clock)
		reorder->clock = *clock;

	reorder->heap.count = 0;
	ARRAY_EACH(run, reorder->runs) {
		run->is_old = true;
		if (run->at < run->end)
			reorder->runs.items[reorder->heap.count++] = *run;
	}
	reorder->runs.count = reorder->heap.count;
}

size_t reorder_compact(struct reorder *reorder)
{
	size_t size = 0;

	ARRAY_EACH(run, reorder->runs) {
		size_t length = run->end - run->at;

		memmove(reorder->bytes.items + size, reorder->bytes.items + run->at, length);
		run->at = size;
		run->end = size + length;
		size = RECORD_PADDED((uint32_t)length) + size;
	}
	return size;
}

void reorder_free(struct reorder *reorder)
{
	free(reorder->bytes.items);
	free(reorder->runs.items);
	free(reorder->heap.items);
}
