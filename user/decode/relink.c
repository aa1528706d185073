#include "decode/relink.h"

#include "decode/event_queue.h"
#include "decode/span_ids.h"
#include "support/clock.h"
#include "support/table.h"

#define LONGEST_HOLD_NS (5 * NS_PER_S)
#define THREAD_MAX_BYTES (256U << 10)
#define MAX_BYTES (32U << 20)
#define MAX_DEPTH 256
#define ALIASES 4096

struct held_ids {
	struct span_ids ids;
	uint64_t time_ns;
	bool is_nested_span;
};

struct held_thread {
	int32_t tid;
	struct event_queue events;
	ARRAY(struct held_ids) ids; /* one for each event */
	uint64_t flushed_ns;	    /* when a flush first found it as it is, or 0 */
	UT_hash_handle hh;
};

/* A trace whose root has turned out to belong to another. */
struct alias {
	uint8_t old_start[8]; /* sampling leaves these bytes of a made-up id alone */
	uint8_t trace_id[16];
};

struct relink {
	struct sink sink;
	struct sink *next;
	const struct trace_summary *summary;
	struct held_thread *threads, *latest;
	size_t bytes;
	struct alias aliases[ALIASES];
	struct unpacked unpacked;
};

static struct alias *alias_of(struct relink *relink, const uint8_t *trace_id)
{
	uint64_t start;

	memcpy(&start, trace_id, sizeof(start));
	return &relink->aliases[(start >> 32) % ALIASES];
}

static void alias_add(struct relink *relink, uint64_t root_id, const uint8_t *trace_id)
{
	struct alias *alias;
	uint8_t old[16];

	trace_id_of_root(old, root_id);
	if (!memcmp(old, trace_id, sizeof(alias->old_start)))
		return;
	alias = alias_of(relink, old);
	memcpy(alias->old_start, old, sizeof(alias->old_start));
	memcpy(alias->trace_id, trace_id, sizeof(alias->trace_id));
}

static void event_pass(struct relink *relink, const struct traceprobe_event *event)
{
	const struct alias *alias = alias_of(relink, event->trace_id);
	struct traceprobe_event corrected;

	if (event->parent_id && trace_id_is_set(alias->trace_id) &&
	    !memcmp(alias->old_start, event->trace_id, sizeof(alias->old_start))) {
		corrected = *event;
		memcpy(corrected.trace_id, alias->trace_id, sizeof(corrected.trace_id));
		event = &corrected;
	}
	relink->next->event(relink->next, event);
}

static struct held_ids held_ids_of(const struct traceprobe_event *event)
{
	return (struct held_ids){ span_ids_of(event), event->time_ns,
				  event->kind == TRACEPROBE_EVENT_SPAN };
}

static void ids_inherit(struct held_ids *inner, const struct held_ids *outer)
{
	/* A `traceparent_out` that came with the outer one's end has changed its id. */
	if (inner->is_nested_span && !(inner->ids.flags & TRACEPROBE_EVENT_LINKED) &&
	    outer->ids.flags & TRACEPROBE_EVENT_LINKED && inner->time_ns > outer->time_ns)
		inner->ids.parent_id = outer->ids.span_id;
	if (inner->ids.parent_id == outer->ids.span_id)
		memcpy(inner->ids.trace_id, outer->ids.trace_id, sizeof(inner->ids.trace_id));
}

/* Backwards, each span comes before all that is in it. `root` may be NULL. */
static void ids_correct(struct held_thread *thread, const struct held_ids *root)
{
	const struct held_ids *outers[MAX_DEPTH];
	size_t known = 1;

	outers[0] = root;
	for (size_t i = thread->ids.count; i--;) {
		struct held_ids *held = &thread->ids.items[i];
		size_t depth = held->ids.depth;

		if (depth && depth <= known && outers[depth - 1])
			ids_inherit(held, outers[depth - 1]);
		if (!held->is_nested_span || depth >= MAX_DEPTH)
			continue;
		while (known < depth)
			outers[known++] = NULL;
		outers[depth] = held;
		known = depth + 1;
	}
}

static void thread_release(struct relink *relink, struct held_thread *thread,
			   const struct held_ids *root)
{
	struct traceprobe_event *event = &relink->unpacked.event;

	ids_correct(thread, root);
	for (size_t at = 0, i = 0; event_queue_next(&thread->events, &at, &relink->unpacked); i++) {
		event->parent_id = thread->ids.items[i].ids.parent_id;
		memcpy(event->trace_id, thread->ids.items[i].ids.trace_id, sizeof(event->trace_id));
		event_pass(relink, event);
	}
	event_queue_clear(&thread->events);
	thread->ids.count = thread->flushed_ns = 0;
}

static size_t thread_size(const struct held_thread *thread)
{
	return sizeof(*thread) + thread->events.bytes.capacity +
	       thread->ids.capacity * sizeof(thread->ids.items[0]);
}

static void thread_forget(struct relink *relink, struct held_thread *thread)
{
	thread_release(relink, thread, NULL);
	relink->bytes -= thread_size(thread);
	relink->latest = NULL;
	HASH_DEL(relink->threads, thread);
	free(thread->events.bytes.items);
	free(thread->ids.items);
	free(thread);
}

static struct held_thread *thread_find(struct relink *relink, int32_t tid)
{
	if (!relink->latest || relink->latest->tid != tid)
		HASH_FIND_INT(relink->threads, &tid, relink->latest);
	return relink->latest;
}

static struct held_thread *thread_add(struct relink *relink, int32_t tid)
{
	struct held_thread *thread = calloc(1, sizeof(*thread));

	if (!thread)
		return NULL;
	thread->tid = tid;
	HASH_ADD_INT(relink->threads, tid, thread);
	if (!HASH_ADDED(thread)) {
		free(thread);
		return NULL;
	}
	relink->bytes += thread_size(thread);
	return thread;
}

static bool event_hold(struct relink *relink, struct held_thread *thread,
		       const struct traceprobe_event *event)
{
	bool is_held;

	if (thread->events.bytes.count > THREAD_MAX_BYTES)
		thread_release(relink, thread, NULL);
	relink->bytes -= thread_size(thread);
	is_held = ARRAY_RESERVE(thread->ids, thread->ids.count + 1) &&
		  event_queue_add(&thread->events, event) &&
		  ARRAY_PUSH(thread->ids, held_ids_of(event));
	relink->bytes += thread_size(thread);
	while (relink->bytes > MAX_BYTES && relink->threads)
		thread_forget(relink, relink->threads);
	return is_held;
}

static void event_take(struct sink *sink, const struct traceprobe_event *event)
{
	struct relink *relink = SINK_OWNER(sink, struct relink);
	bool is_root = event->kind == TRACEPROBE_EVENT_SPAN && !event->depth;
	struct held_thread *thread;

	if (!relink->summary->has_late_links) {
		relink->next->event(relink->next, event);
		return;
	}
	thread = thread_find(relink, event->thread->tid);
	if (event->depth == 1 &&
	    (event->kind == TRACEPROBE_EVENT_FLOW_STEP || event->kind == TRACEPROBE_EVENT_FLOW_END))
		alias_add(relink, event->parent_id, event->trace_id);
	if (event->depth && (thread || (thread = thread_add(relink, event->thread->tid))) &&
	    event_hold(relink, thread, event))
		return;
	if (is_root && event->flags & TRACEPROBE_EVENT_LINKED)
		alias_add(relink, event->span_id, event->trace_id);
	/* What a thread did under its old name comes before the new one. */
	if (thread && !event->depth && (is_root || event->kind == TRACEPROBE_EVENT_RENAME)) {
		struct held_ids root = held_ids_of(event);

		thread_release(relink, thread, is_root ? &root : NULL);
	}
	event_pass(relink, event);
}

static int relink_flush(struct sink *sink, struct traceprobe_error *error)
{
	struct relink *relink = SINK_OWNER(sink, struct relink);
	uint64_t now = relink->threads ? clock_now() : 0;
	struct held_thread *thread, *next;

	HASH_ITER(hh, relink->threads, thread, next) {
		thread->flushed_ns = thread->flushed_ns ?: now;
		if (now - thread->flushed_ns > LONGEST_HOLD_NS)
			thread_forget(relink, thread);
	}
	return relink->next->flush ? relink->next->flush(relink->next, error) : 0;
}

void relink_drain(struct sink *sink)
{
	struct relink *relink = SINK_OWNER(sink, struct relink);

	while (relink->threads)
		thread_forget(relink, relink->threads);
}

void relink_free(struct sink *sink)
{
	if (!sink)
		return;
	relink_drain(sink);
	free(SINK_OWNER(sink, struct relink));
}

static int relink_close(struct sink *sink, struct traceprobe_error *error)
{
	struct sink *next = SINK_OWNER(sink, struct relink)->next;

	relink_free(sink);
	return next->close(next, error);
}

struct sink *relink_open(struct sink *next, const struct trace_summary *summary)
{
	struct relink *relink = calloc(1, sizeof(*relink));

	if (!relink)
		return NULL;
	relink->sink =
		(struct sink){ .event = event_take, .flush = relink_flush, .close = relink_close };
	relink->next = next;
	relink->summary = summary;
	return &relink->sink;
}
