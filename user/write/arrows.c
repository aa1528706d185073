#include "write/arrows.h"

#include <stddef.h>

/* Under a span's id and 0 is the span itself, and under 1 and on the children that came first. */
struct key {
	uint64_t span_id, index;
};

struct known_span {
	struct arrow_end begin; /* its time is 0 until the span has come */
	uint64_t id, children;
};

static struct known_span *find(struct arrows *arrows, struct key key)
{
	return intern_get(&arrows->spans, INTERN_KEY(key)).record;
}

/* No two edges on a thread may tie, so each arrow leaves its parent 1 ns after the last. */
static void join(const struct known_span *parent, const struct known_span *child, uint64_t index,
		 arrow_fn *draw, void *context)
{
	struct arrow arrow = { child->id, parent->begin, child->begin };

	arrow.from.time_ns += index;
	if (arrow.from.time_ns < arrow.to.time_ns &&
	    (arrow.from.pid != arrow.to.pid || arrow.from.tid != arrow.to.tid))
		draw(context, &arrow);
}

static void meet_parent(struct arrows *arrows, const struct known_span *span, uint64_t parent_id,
			arrow_fn *draw, void *context)
{
	struct known_span *parent = find(arrows, (struct key){ parent_id, 0 }), *waiting;

	if (!parent)
		return;
	parent->children++;
	if (parent->begin.time_ns)
		join(parent, span, parent->children, draw, context);
	else if ((waiting = find(arrows, (struct key){ parent_id, parent->children })))
		*waiting = *span;
}

void arrows_find(struct arrows *arrows, const struct traceprobe_event *span, arrow_fn *draw,
		 void *context)
{
	struct known_span *known;

	if (intern_is_full(&arrows->spans))
		intern_clear(&arrows->spans);
	arrows->spans.extra = sizeof(*known);
	known = find(arrows, (struct key){ span->span_id, 0 });
	if (!known || known->begin.time_ns)
		return;
	known->id = span->span_id;
	known->begin =
		(struct arrow_end){ span->thread->pid, span->thread->tid, span->time_ns + 1 };
	for (uint64_t i = 1; i <= known->children; i++) {
		const struct known_span *child = find(arrows, (struct key){ span->span_id, i });

		if (child)
			join(known, child, i, draw, context);
	}
	if (span->flags & TRACEPROBE_EVENT_REMOTE_PARENT && span->parent_id)
		meet_parent(arrows, known, span->parent_id, draw, context);
}

void arrows_free(struct arrows *arrows)
{
	intern_clear(&arrows->spans);
}
