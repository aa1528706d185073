/*
 * A span's place in its request. Its parent is the first of these that it has:
 *
 *	1. the one in its argument `traceparent`, or in a comment in a PostgreSQL query;
 *	2. in Node.js, the span in whose asynchronous context it began;
 *	3. the span around it, or around its begin, on its thread;
 *	4. if it holds a step or end of a flow, the span that holds the point before.
 *
 * An id that the program did not give is a hash of the boot, the thread and the time of the begin.
 * So sites pay nothing for it, and every reader of a trace arrives at the same one.
 */
#pragma once

#include <string.h>

#include "decode/sink.h"

struct span_ids {
	uint64_t span_id, parent_id;
	uint8_t trace_id[16];
	uint32_t depth;
	uint32_t flags; /* of its event: LINKED, REMOTE_PARENT and FAILED */
};

#define SPAN_IDS_FLAGS \
	(TRACEPROBE_EVENT_LINKED | TRACEPROBE_EVENT_REMOTE_PARENT | TRACEPROBE_EVENT_FAILED)

/* What is around an event that is in no span. */
#define SPAN_IDS_NONE ((struct span_ids){ .depth = UINT32_MAX })

/* A bijection that leaves no pattern. */
static inline uint64_t id_mix(uint64_t value)
{
	value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	value = (value ^ value >> 29) * UINT64_C(0xd1342543de82ef95);
	return value ^ value >> 32;
}

uint64_t span_ids_seed(const struct trace_summary *summary, int32_t pid, int32_t tid);

/* The id of the trace that this span begins. */
static inline void trace_id_of_root(uint8_t trace_id[static 16], uint64_t span_id)
{
	const uint64_t words[] = { span_id * UINT64_C(0xaf251af3b0f025b5),
				   span_id * UINT64_C(0xb564ef22ec7aece5) };

	memcpy(trace_id, words, sizeof(words));
}

static inline bool trace_id_is_set(const uint8_t trace_id[static 16])
{
	return memcmp(trace_id, (const uint8_t[16]){ 0 }, 16) != 0;
}

/* Makes it a child of `outer` or, if that is NULL or no span, a root. */
static inline void span_ids_nest(struct span_ids *ids, const struct span_ids *outer)
{
	if (outer && outer->span_id) {
		ids->parent_id = outer->span_id;
		ids->depth = outer->depth + 1;
		memcpy(ids->trace_id, outer->trace_id, sizeof(ids->trace_id));
	} else {
		ids->parent_id = ids->depth = 0;
		trace_id_of_root(ids->trace_id, ids->span_id);
	}
}

/* No two spans may have the same seed and time. */
static inline void span_ids_begin(struct span_ids *ids, uint64_t seed, uint64_t time,
				  const struct span_ids *outer)
{
	ids->span_id = id_mix(seed + time) ?: 1;
	ids->flags = 0;
	span_ids_nest(ids, outer);
}

bool span_ids_is_query(struct traceprobe_text category, struct traceprobe_text key);

/* Whether an argument with this key may bear on the ids or flags. */
bool span_ids_key_matters(struct traceprobe_text category, struct traceprobe_text key);

/* Applies `traceparent`, `traceparent_out` and `error`. */
void span_ids_read_args(struct span_ids *ids, struct traceprobe_text category,
			const struct traceprobe_arg *args, size_t count);

static inline void span_ids_show(const struct span_ids *ids, struct traceprobe_event *event)
{
	event->span_id = ids->span_id;
	event->parent_id = ids->parent_id;
	memcpy(event->trace_id, ids->trace_id, sizeof(ids->trace_id));
	event->depth = ids->depth;
	event->flags |= ids->flags;
}

/* For an event that is no span, and is directly in `outer`. */
static inline void span_ids_show_inside(const struct span_ids *outer,
					struct traceprobe_event *event)
{
	event->span_id = event->self_ns = 0;
	event->parent_id = outer->span_id;
	memcpy(event->trace_id, outer->trace_id, sizeof(outer->trace_id));
	event->depth = outer->depth + 1;
}

static inline struct span_ids span_ids_of(const struct traceprobe_event *event)
{
	struct span_ids ids = { event->span_id, event->parent_id, .depth = event->depth,
				.flags = event->flags & SPAN_IDS_FLAGS };

	memcpy(ids.trace_id, event->trace_id, sizeof(ids.trace_id));
	return ids;
}
