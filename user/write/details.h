/* What an event has in fields of its own, as arguments, for a format that has no such field. */
#pragma once

#include "support/array.h"
#include "write/content.h"

enum detail {
	DETAIL_IDS = 1,	    /* trace_id, span_id and parent_id, where nesting does not imply them */
	DETAIL_TRACK = 2,   /* track */
	DETAIL_CPU = 4,	    /* cpu */
	DETAIL_WAKER = 8,   /* a wait's state, waker_tid, waker_pid and waker_name */
	DETAIL_STACKS = 16, /* stack, and a wait's waker_stack, as JSON arrays */
	DETAIL_ID = 32,	    /* id, of an async event or a flow */
};

/* A zeroed one is ready. */
struct details {
	struct traceprobe_event event;
	ARRAY(struct traceprobe_arg) args;
	ARRAY(char) text;
};

const struct traceprobe_event *
details_prepend(struct details *details, const struct traceprobe_event *event, unsigned which);

/* The event with those of the `wanted` details that it has in front of its arguments. It lasts
 * until the next call. NULL if memory ran out. */
static inline const struct traceprobe_event *
details_add(struct details *details, const struct traceprobe_event *event, unsigned wanted)
{
	unsigned has = (event->flags & TRACEPROBE_EVENT_LINKED ? DETAIL_IDS : 0) |
		       (event->track.size ? DETAIL_TRACK : 0) |
		       (content_has_id(event) ? DETAIL_ID : 0) |
		       (content_has_cpu(event) ? DETAIL_CPU : 0) |
		       (content_has_stack(event) ? DETAIL_STACKS : 0) |
		       (event->kind == TRACEPROBE_EVENT_WAIT ? DETAIL_WAKER : 0);

	return has & wanted ? details_prepend(details, event, has & wanted) : event;
}

void details_free(struct details *details);
