#include "analysis/slowest.h"

#include <string.h>

struct kept_span span_keep(struct arena *arena, const struct title *title, uint32_t thread_number,
			   const struct traceprobe_event *event)
{
	struct kept_span span = { .title = title,
				  .thread = copy_thread(event->thread),
				  .thread_number = thread_number,
				  .begin_ns = event->time_ns,
				  .duration_ns = event->duration_ns,
				  .span_id = event->span_id,
				  .args = copy_args(arena, event->args, event->arg_count) };

	memcpy(span.trace_id, event->trace_id, sizeof(span.trace_id));
	return span;
}

bool span_encloses(const struct kept_span *outer, const struct kept_span *inner)
{
	if (inner->begin_ns < outer->begin_ns ||
	    inner->begin_ns + inner->duration_ns > outer->begin_ns + outer->duration_ns)
		return false;
	if (!outer->title->is_async && !inner->title->is_async &&
	    outer->thread.pid == inner->thread.pid && outer->thread.tid == inner->thread.tid)
		return true;
	return outer->span_id && outer->title != inner->title &&
	       !memcmp(outer->trace_id, inner->trace_id, sizeof(outer->trace_id));
}

/* The span that one of this row would have to push out, or NULL if there is room. */
static struct kept_span *find_rival(const struct slowest *slowest, const struct title *title)
{
	size_t allowed = slowest->row_limit;

	ARRAY_EACH(span, *slowest)
		if (span->title == title && !--allowed)
			return span;
	return slowest->count < slowest->limit ? NULL : &slowest->items[slowest->count - 1];
}

uint64_t slowest_floor(const struct slowest *slowest, const struct title *title)
{
	const struct kept_span *rival = slowest->limit ? find_rival(slowest, title) : NULL;

	return rival ? rival->duration_ns : slowest->limit ? 0 : UINT64_MAX;
}

void slowest_insert(struct arena *arena, struct slowest *slowest, struct kept_span span)
{
	struct kept_span *slot = find_rival(slowest, span.title);

	if (slot)
		arena_release(arena, slot->args.items);
	else if (ARENA_PUSH(arena, *slowest, span))
		slot = &slowest->items[slowest->count - 1];
	else
		return;
	for (; slot > slowest->items && slot[-1].duration_ns < span.duration_ns; slot--)
		*slot = slot[-1];
	*slot = span;
}
