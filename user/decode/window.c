#include "decode/window.h"

#include <string.h>
#include <sys/param.h>

#include "support/clock.h"

#define ONE_NS_A_TICK (UINT64_C(1) << 32)
#define SLOWEST_RATE (UINT64_C(1) << 40)
#define THREAD_SLOTS 1024
#define MIXED UINT32_MAX
#define LATEST_TIME (INT64_MAX / 2)

static bool run_ends_at(const struct run *run, size_t offset)
{
	return !run->events && !run->is_old && run->end == offset;
}

bool window_add(struct window *window, size_t offset)
{
	const struct record_stamp *stamp =
		(const struct record_stamp *)(window->bytes.items + offset);
	size_t count = window->runs.count;
	struct run run = { .at = offset, .end = offset + RECORD_PADDED(stamp->head.size) };
	bool continues = count && run_ends_at(&window->runs.items[count - 1], offset) &&
			 stamp->time >= window->latest_time;

	window->latest_time = stamp->time;
	if (stamp->head.type == RECORD_BATCH) {
		run.stamp = *stamp;
		run.events = ((const struct record_batch *)stamp)->events;
		run.at += sizeof(struct record_batch);
		run.end = offset + stamp->head.size;
	} else if (continues) {
		window->runs.items[count - 1].end = run.end;
		return true;
	}
	return ARRAY_RESERVE(window->heap, window->runs.count + 1) && ARRAY_PUSH(window->runs, run);
}

size_t window_extend(struct window *window, size_t offset, size_t most)
{
	struct run *run = window->runs.count ? &window->runs.items[window->runs.count - 1] : NULL;
	const uint8_t *start = window->bytes.items + offset;
	uint64_t time = window->latest_time;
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
	window->latest_time = time;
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

static void run_prepare(const struct window *window, struct run *run, uint64_t line_rate)
{
	const uint8_t *head = window->bytes.items + run->at;
	int64_t ticks = (int64_t)(run->stamp.time - window->clock.cycles);
	__int128 base = run->stamp.time;

	if (!run->events) {
		run->time = ((const struct record_stamp *)head)->time;
		return;
	}
	run->rate = ONE_NS_A_TICK;
	if (!(run->stamp.head.flags & RECORD_BATCH_IN_NS)) {
		run->rate = ticks < -(2 << TRACEPROBE_EVENT_TIME_BITS) ? window->steady_rate
								       : line_rate;
		base = window->clock.time + ((__int128)ticks * run->rate >> 32);
	}
	run->base_ns = (uint64_t)MAX(MIN(base, LATEST_TIME), 0);
	run->time = batch_event_time(head, run->base_ns, run->rate);
}

/*
 * A thread's batches of one pool follow each other. A batch of one event may be a signal handler's,
 * from the middle of another. Threads that share a slot here only lose a shortcut.
 */
static void runs_find_alone(struct window *window)
{
	uint32_t pools[THREAD_SLOTS] = { 0 };

	ARRAY_EACH(run, window->runs) {
		uint32_t *pool = &pools[run->stamp.tid % THREAD_SLOTS];

		if (run->events)
			*pool = run->events > 1 && (!*pool || *pool == run->stamp.id)
					? run->stamp.id
					: MIXED;
		for (size_t at = run->at; !run->events && at < run->end;) {
			const struct record_stamp *record =
				(const void *)(window->bytes.items + at);

			pools[record->tid % THREAD_SLOTS] = MIXED;
			at += RECORD_PADDED(record->head.size);
		}
	}
	ARRAY_EACH(run, window->runs)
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

static void merge(struct window *window, uint64_t ceiling, bool all, window_take_fn *take,
		  void *context)
{
	struct run **heap = window->heap.items;
	size_t count = window->heap.count;

	for (size_t i = count / 2; i--;)
		heap_sink(heap, count, i);
	while (count) {
		struct run *run = heap[0];
		uint64_t limit = all || run->is_old ? UINT64_MAX : ceiling;

		if (run->time <= limit) {
			for (size_t child = 1; child <= 2 && child < count; child++)
				limit = MIN(limit, heap[child]->time);
			take(context, window->bytes.items, run, limit, ceiling);
		}
		if (run->at == run->end || (run->time > ceiling && !all && !run->is_old))
			heap[0] = heap[--count];
		if (count)
			heap_sink(heap, count, 0);
	}
}

void window_release(struct window *window, const struct record_clock *clock, window_take_fn *take,
		    void *context)
{
	uint64_t line_rate = window->steady_rate;

	if (clock) {
		bool is_second_old = clock->time - window->steady_since.time >= NS_PER_S;

		if (is_second_old || !window->is_steady)
			window->steady_rate =
				rate_between(&window->steady_since, clock, window->steady_rate);
		window->is_steady |= is_second_old && window->steady_since.time;
		if (is_second_old || !window->steady_since.time)
			window->steady_since = *clock;
		line_rate = rate_between(&window->clock, clock, window->steady_rate);
	}
	window->heap.count = 0;
	ARRAY_EACH(run, window->runs) {
		run_prepare(window, run, line_rate);
		window->heap.items[window->heap.count++] = run;
	}
	if (window->finds_alone)
		runs_find_alone(window);
	merge(window, clock ? MIN(clock->time, LATEST_TIME) : LATEST_TIME, !clock, take, context);
	if (clock)
		window->clock = *clock;

	window->heap.count = 0;
	ARRAY_EACH(run, window->runs) {
		run->is_old = true;
		if (run->at < run->end)
			window->runs.items[window->heap.count++] = *run;
	}
	window->runs.count = window->heap.count;
}

size_t window_compact(struct window *window)
{
	size_t size = 0;

	ARRAY_EACH(run, window->runs) {
		size_t length = run->end - run->at;

		memmove(window->bytes.items + size, window->bytes.items + run->at, length);
		run->at = size;
		run->end = size + length;
		size = RECORD_PADDED((uint32_t)length) + size;
	}
	return size;
}

void window_free(struct window *window)
{
	free(window->bytes.items);
	free(window->runs.items);
	free(window->heap.items);
}
