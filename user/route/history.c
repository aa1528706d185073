/*
 * The memory is a ring of segments, each of which can be read alone, so forgetting is dropping the
 * oldest segment and costs nothing for each event. A segment is a run of entries:
 *
 *	thread	a slot's pid, tid and names; before the first brief entry that uses the slot
 *	brief	a REGULAR event as its site's id, a slot, times and values, with no names or keys
 *	bundle	events that are not decoded yet, and a slot
 *	packed	any other event, whole
 */
#include "route/history.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "decode/packed.h"
#include "support/array.h"
#include "support/error.h"
#include "write/content.h"

#define MAX_SEGMENTS 64
#define MIN_SEGMENT_SIZE 1024
#define THREAD_SLOTS 256
#define PREFETCH_DISTANCE 512
#define RARE __attribute__((cold, noinline))

enum entry_tag {
	ENTRY_THREAD,
	ENTRY_BRIEF,
	ENTRY_BUNDLE,
	ENTRY_PACKED
};

/* The two names follow. */
struct __attribute__((packed)) thread_entry {
	uint8_t tag, slot;
	int32_t pid, tid;
	uint64_t revision;
	uint32_t name_size, process_name_size;
};

struct __attribute__((packed)) brief_entry {
	uint8_t tag, slot, kind, hits;
	uint32_t site_id;
	uint64_t time_ns;
	uint64_t extent; /* a span's duration, or any other kind's id */
};

/* One for each argument of a brief entry. For text, `value` is its size and the bytes follow. */
struct __attribute__((packed)) brief_arg {
	uint8_t type;
	uint64_t value;
};

/* The events follow, and then their margin. */
struct __attribute__((packed)) bundle_entry {
	uint8_t tag, slot;
	struct bundle bundle;
};

struct __attribute__((packed)) packed_entry {
	uint8_t tag;
	const struct traceprobe_site *site;
	size_t size;
};

/* What the REGULAR events of one site share. The texts follow the keys. */
struct shape {
	const struct traceprobe_site *site;
	struct traceprobe_text category, name;
	uint32_t arg_count;
	struct traceprobe_text keys[];
};

struct segment {
	char *begin, *end, *limit;
};

struct history {
	struct segment open;
	uint64_t slot_revisions[THREAD_SLOTS]; /* the threads that the open segment has named */
	ARRAY(struct shape *) shapes;	       /* by site id */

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
	ARRAY_EACH(shape, history->shapes)
		free(*shape);
	free(history->shapes.items);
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

static inline char *put_text(char *to, struct traceprobe_text text)
{
	return text.size ? mempcpy(to, text.data, text.size) : to;
}

static struct traceprobe_text keep_text(char **to, struct traceprobe_text text)
{
	*to = put_text(*to, text);
	return (struct traceprobe_text){ *to - text.size, text.size };
}

RARE static struct shape *learn_shape(struct history *history, const struct traceprobe_event *event)
{
	size_t head = sizeof(struct shape) + event->arg_count * sizeof(struct traceprobe_text);
	size_t size = head + event->category.size + event->name.size, id = event->site->id;
	struct shape *shape;
	char *texts;

	for (uint32_t i = 0; i < event->arg_count; i++)
		size += event->args[i].key.size;
	if (event->arg_count > PACKED_MAX_ARGS || !ARRAY_RESERVE(history->shapes, id + 1))
		return NULL;
	shape = malloc(size);
	if (!shape)
		return NULL;
	texts = (char *)shape + head;
	shape->site = event->site;
	shape->category = keep_text(&texts, event->category);
	shape->name = keep_text(&texts, event->name);
	shape->arg_count = event->arg_count;
	for (uint32_t i = 0; i < event->arg_count; i++)
		shape->keys[i] = keep_text(&texts, event->args[i].key);
	history->shapes.count = MAX(history->shapes.count, id + 1);
	return history->shapes.items[id] = shape;
}

static inline bool can_be_brief(struct history *history, const struct traceprobe_event *event)
{
	const struct shape *shape;

	if (event->flags != TRACEPROBE_EVENT_REGULAR || !event->site || event->hits > UINT8_MAX ||
	    event->kind == TRACEPROBE_EVENT_ASYNC_SPAN || event->kind > TRACEPROBE_EVENT_FLOW_END)
		return false;
	shape = event->site->id < history->shapes.count ? history->shapes.items[event->site->id]
							: NULL;
	if (!shape)
		shape = learn_shape(history, event);
	return shape && shape->arg_count == event->arg_count;
}

RARE static char *put_thread(char *to, uint8_t slot, const struct traceprobe_thread *thread)
{
	*(struct thread_entry *)to = (struct thread_entry){
		.tag = ENTRY_THREAD,
		.slot = slot,
		.pid = thread->pid,
		.tid = thread->tid,
		.revision = thread->revision,
		.name_size = (uint32_t)thread->name.size,
		.process_name_size = (uint32_t)thread->process_name.size,
	};
	return put_text(put_text(to + sizeof(struct thread_entry), thread->name),
			thread->process_name);
}

static inline uint8_t slot_of(const struct traceprobe_thread *thread)
{
	return (uint32_t)thread->tid % THREAD_SLOTS;
}

/* Room for an entry that uses the thread's slot, or NULL. */
static inline char *reserve_for(struct history *history, const struct traceprobe_thread *thread,
				size_t size)
{
	uint64_t *revision = &history->slot_revisions[slot_of(thread)];

	if (!reserve(history, size + sizeof(struct thread_entry) + content_thread_size(thread)))
		return NULL;
	if (*revision == thread->revision)
		return history->open.end;
	*revision = thread->revision;
	return put_thread(history->open.end, slot_of(thread), thread);
}

static inline char *put_brief(struct history *history, const struct traceprobe_event *event)
{
	const struct traceprobe_arg *args = event->args, *args_end = args + event->arg_count;
	size_t size = sizeof(struct brief_entry) + event->arg_count * sizeof(struct brief_arg);
	char *to;

	for (const struct traceprobe_arg *arg = args; arg < args_end; arg++)
		size += arg_has_text(arg) ? arg->value.text.size : 0;
	to = reserve_for(history, event->thread, size);
	if (!to)
		return NULL;
	*(struct brief_entry *)to = (struct brief_entry){
		.tag = ENTRY_BRIEF,
		.slot = slot_of(event->thread),
		.kind = (uint8_t)event->kind,
		.hits = (uint8_t)event->hits,
		.site_id = event->site->id,
		.time_ns = event->time_ns,
		.extent = event->kind == TRACEPROBE_EVENT_SPAN ? event->duration_ns : event->id,
	};
	to += sizeof(struct brief_entry);
	for (const struct traceprobe_arg *arg = args; arg < args_end; arg++) {
		bool is_text = arg_has_text(arg);

		*(struct brief_arg *)to =
			(struct brief_arg){ (uint8_t)arg->type,
					    is_text ? arg->value.text.size : arg->value.u };
		to += sizeof(struct brief_arg);
		if (is_text)
			to = put_text(to, arg->value.text);
	}
	return to;
}

__attribute__((noinline)) static char *put_packed(struct history *history,
						  const struct traceprobe_event *event)
{
	struct packed_entry *entry;

	if (!reserve(history, sizeof(*entry) + packed_bound(event)))
		return NULL;
	entry = (struct packed_entry *)history->open.end;
	*entry = (struct packed_entry){ ENTRY_PACKED, event->site, packed_write(event, entry + 1) };
	return (char *)(entry + 1) + entry->size;
}

size_t history_add(struct history *history, const struct traceprobe_event *event)
{
	char *end = can_be_brief(history, event) ? put_brief(history, event)
						 : put_packed(history, event);
	size_t used;

	if (!end)
		return 0;
	used = (size_t)(end - history->open.end);
	history->open.end = end;
	/* What comes next was last touched a whole lap ago. */
	__builtin_prefetch(end + PREFETCH_DISTANCE, 1);
	return used;
}

size_t history_largest_bundle(const struct history *history)
{
	return history->size / MAX_SEGMENTS / 8;
}

void history_add_bundle(struct history *history, const struct bundle *bundle)
{
	struct bundle_entry entry = { ENTRY_BUNDLE, slot_of(bundle->thread), *bundle };
	char *to =
		reserve_for(history, bundle->thread, sizeof(entry) + bundle->size + BUNDLE_MARGIN);

	history->open.end =
		(char *)mempcpy(mempcpy(to, &entry, sizeof(entry)), bundle->events, bundle->size) +
		BUNDLE_MARGIN;
}

static const char *replay_bundle(struct history *history, const char *at, struct sink *sink)
{
	const struct bundle_entry *entry = (const void *)at;
	struct bundle bundle = entry->bundle;

	bundle.thread = &history->threads[entry->slot];
	bundle.events = (const uint8_t *)(entry + 1);
	bundle_open(&bundle, sink);
	return (const char *)bundle.events + bundle.size + BUNDLE_MARGIN;
}

static const char *replay_thread(struct history *history, const char *at)
{
	const struct thread_entry *entry = (const void *)at;
	const char *name = at + sizeof(*entry), *process_name = name + entry->name_size;

	history->threads[entry->slot] = (struct traceprobe_thread){
		.pid = entry->pid,
		.tid = entry->tid,
		.revision = entry->revision,
		.name = { name, entry->name_size },
		.process_name = { process_name, entry->process_name_size },
	};
	return process_name + entry->process_name_size;
}

static const char *replay_brief(struct history *history, const char *at, struct sink *sink)
{
	const struct brief_entry *entry = (const void *)at;
	const struct shape *shape = history->shapes.items[entry->site_id];
	struct traceprobe_arg *args = history->unpacked.args;
	bool is_span = entry->kind == TRACEPROBE_EVENT_SPAN;
	struct traceprobe_event event = {
		.kind = entry->kind,
		.flags = TRACEPROBE_EVENT_REGULAR,
		.time_ns = entry->time_ns,
		.duration_ns = is_span ? entry->extent : 0,
		.id = is_span ? 0 : entry->extent,
		.category = shape->category,
		.name = shape->name,
		.thread = &history->threads[entry->slot],
		.site = shape->site,
		.args = args,
		.arg_count = shape->arg_count,
		.hits = entry->hits,
	};

	at += sizeof(*entry);
	for (uint32_t i = 0; i < shape->arg_count; i++) {
		const struct brief_arg *arg = (const void *)at;

		at += sizeof(*arg);
		args[i] = (struct traceprobe_arg){ shape->keys[i], arg->type, { .u = arg->value } };
		if (arg_has_text(&args[i])) {
			args[i].value.text = (struct traceprobe_text){ at, arg->value };
			at += arg->value;
		}
	}
	sink->event(sink, &event);
	return at;
}

static const char *replay_packed(struct history *history, const char *at, struct sink *sink)
{
	const struct packed_entry *entry = (const void *)at;
	uint32_t site_id;

	if (packed_read(entry + 1, entry->size, &history->unpacked, &site_id)) {
		history->unpacked.event.site = entry->site;
		sink->event(sink, &history->unpacked.event);
	}
	return at + sizeof(*entry) + entry->size;
}

static void replay_segment(struct history *history, const struct segment *segment,
			   struct sink *sink)
{
	for (const char *at = segment->begin; at < segment->end;) {
		if (*at == ENTRY_THREAD)
			at = replay_thread(history, at);
		else if (*at == ENTRY_BRIEF)
			at = replay_brief(history, at, sink);
		else if (*at == ENTRY_BUNDLE)
			at = replay_bundle(history, at, sink);
		else
			at = replay_packed(history, at, sink);
	}
}

void history_replay(struct history *history, struct sink *sink)
{
	for (size_t i = 0; i < history->closed_count; i++)
		replay_segment(history, &history->closed[(history->oldest + i) % MAX_SEGMENTS],
			       sink);
	replay_segment(history, &history->open, sink);
}
