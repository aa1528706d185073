/*
 * The memory is a ring of segments, each of which can be read alone, so forgetting is dropping the
 * oldest segment and costs nothing for each event. A segment is a run of entries:
 *
 *	thread	a slot's packed thread; before the first entry that uses the slot
 *	event	a packed event, which leaves out what its site says, and a slot
 *	bundle	events that are not decoded yet, and a slot
 */
#include "route/history.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "decode/packed.h"
#include "support/array.h"
#include "support/error.h"

#define MAX_SEGMENTS 64
#define MIN_SEGMENT_SIZE 1024
#define THREAD_SLOTS 256
#define PREFETCH_DISTANCE 512
#define RARE __attribute__((cold, noinline))

enum entry_tag {
	ENTRY_THREAD,
	ENTRY_EVENT,
	ENTRY_REGULAR_EVENT,
	ENTRY_BUNDLE,
};

/* So many bytes follow. */
struct __attribute__((packed)) entry {
	uint8_t tag, slot;
	uint32_t size;
};

struct segment {
	char *begin, *end, *limit;
};

struct history {
	struct segment open;
	uint64_t slot_revisions[THREAD_SLOTS]; /* the threads that the open segment has named */
	ARRAY(const struct traceprobe_site *) sites; /* by id */

	char *memory;
	size_t size;
	struct segment closed[MAX_SEGMENTS];
	size_t oldest, closed_count;

	/* For replaying. */
	struct traceprobe_thread threads[THREAD_SLOTS];
	struct unpacked unpacked;
};

struct history *history_open(size_t size, struct traceprobe_error *error)
{
	struct history *history = calloc(1, sizeof(*history));
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!history || memory == MAP_FAILED) {
		error_system(error, ENOMEM,
			     "no memory for a flight recorder of %zu bytes: choose a smaller size",
			     size);
		if (memory != MAP_FAILED)
			munmap(memory, size);
		free(history);
		return NULL;
	}
	/* Or its first lap costs more in page faults than in copying. */
	madvise(memory, size, MADV_HUGEPAGE);
	history->memory = memory;
	history->size = size;
	history->open = (struct segment){ memory, memory, memory };
	return history;
}

void history_free(struct history *history)
{
	if (!history)
		return;
	free(history->sites.items);
	munmap(history->memory, history->size);
	free(history);
}

static void forget_between(struct history *history, const char *from, const char *to)
{
	while (history->closed_count && history->closed[history->oldest].begin >= from &&
	       history->closed[history->oldest].begin < to) {
		history->oldest = (history->oldest + 1) % MAX_SEGMENTS;
		history->closed_count--;
	}
}

/* No segment is shorter than its share of the memory, so there are never too many. */
RARE static bool open_segment(struct history *history, size_t needed)
{
	size_t length = MAX(needed, MAX(howmany(history->size, MAX_SEGMENTS), MIN_SEGMENT_SIZE));
	char *begin = history->open.limit, *end = history->memory + history->size;

	if (length > history->size)
		return false;
	if (history->open.limit > history->open.begin)
		history->closed[(history->oldest + history->closed_count++) % MAX_SEGMENTS] =
			history->open;
	if (length > (size_t)(end - begin)) {
		forget_between(history, begin, end);
		begin = history->memory;
	}
	forget_between(history, begin, begin + length);
	history->open = (struct segment){ begin, begin, begin + length };
	memset(history->slot_revisions, 0, sizeof(history->slot_revisions));
	return true;
}

static inline bool reserve(struct history *history, size_t size)
{
	return size <= (size_t)(history->open.limit - history->open.end) ||
	       open_segment(history, size);
}

static inline uint8_t slot_of(const struct traceprobe_thread *thread)
{
	return (uint32_t)thread->tid % THREAD_SLOTS;
}

static inline void entry_commit(struct history *history, enum entry_tag tag,
				const struct traceprobe_thread *thread, size_t size)
{
	*(struct entry *)history->open.end = (struct entry){ tag, slot_of(thread), (uint32_t)size };
	history->open.end += sizeof(struct entry) + size;
}

/* Room for the bytes of an entry that uses the thread's slot, or NULL. */
static inline char *reserve_for(struct history *history, const struct traceprobe_thread *thread,
				size_t size)
{
	uint64_t *revision = &history->slot_revisions[slot_of(thread)];

	if (size > UINT32_MAX ||
	    !reserve(history, 2 * sizeof(struct entry) + packed_thread_bound(thread) + size))
		return NULL;
	if (*revision != thread->revision)
		entry_commit(history, ENTRY_THREAD, thread,
			     packed_thread_write(thread, history->open.end + sizeof(struct entry)));
	*revision = thread->revision;
	return history->open.end + sizeof(struct entry);
}

size_t history_add(struct history *history, const struct traceprobe_event *event)
{
	size_t id = event->site ? event->site->id : 0, size;
	bool has_site = id && ARRAY_RESERVE(history->sites, id + 1);
	bool is_regular = has_site && packed_can_omit_names(event);
	const char *start = history->open.end;
	char *to = reserve_for(history, event->thread, packed_bound(event));

	if (!to)
		return 0;
	if (has_site)
		history->sites.items[id] = event->site;
	size = packed_write(event, is_regular, to);
	entry_commit(history, is_regular ? ENTRY_REGULAR_EVENT : ENTRY_EVENT, event->thread, size);
	/* What comes next was last touched a whole lap ago. */
	__builtin_prefetch(history->open.end + PREFETCH_DISTANCE, 1);
	/* Unless a new segment has begun, with it. */
	start = start > history->open.begin && start < to ? start : history->open.begin;
	return (size_t)(history->open.end - start);
}

size_t history_largest_bundle(const struct history *history)
{
	return history->size / MAX_SEGMENTS / 8;
}

void history_add_bundle(struct history *history, const struct bundle *bundle)
{
	size_t size = sizeof(*bundle) + bundle->size + BUNDLE_MARGIN;
	char *to = reserve_for(history, bundle->thread, size);

	memcpy(mempcpy(to, bundle, sizeof(*bundle)), bundle->events, bundle->size);
	entry_commit(history, ENTRY_BUNDLE, bundle->thread, size);
}

static void replay_entry(struct history *history, const struct entry *entry, struct sink *sink)
{
	struct traceprobe_thread *thread = &history->threads[entry->slot];
	struct unpacked *unpacked = &history->unpacked;
	struct bundle bundle;

	if (entry->tag == ENTRY_THREAD) {
		packed_thread_read(entry + 1, entry->size, thread);
	} else if (entry->tag == ENTRY_BUNDLE) {
		memcpy(&bundle, entry + 1, sizeof(bundle));
		bundle.thread = thread;
		bundle.events = (const uint8_t *)(entry + 1) + sizeof(bundle);
		bundle_open(&bundle, sink);
	} else if (packed_read(entry + 1, entry->size, thread, unpacked)) {
		packed_set_site(unpacked,
				unpacked->site_id < history->sites.capacity
					? history->sites.items[unpacked->site_id]
					: NULL,
				entry->tag == ENTRY_REGULAR_EVENT);
		sink->event(sink, &unpacked->event);
	}
}

static void replay_segment(struct history *history, const struct segment *segment,
			   struct sink *sink)
{
	for (const char *at = segment->begin; at < segment->end;) {
		const struct entry *entry = (const void *)at;

		replay_entry(history, entry, sink);
		at += sizeof(*entry) + entry->size;
	}
}

void history_replay(struct history *history, struct sink *sink)
{
	for (size_t i = 0; i < history->closed_count; i++)
		replay_segment(history, &history->closed[(history->oldest + i) % MAX_SEGMENTS],
			       sink);
	replay_segment(history, &history->open, sink);
}
