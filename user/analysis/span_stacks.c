#include "analysis/span_stacks.h"

#include "analysis/journal.h"

struct step {
	uint64_t begin_ns;
	struct stack *stack;
};

void span_stacks_find(struct tally *tally, struct call_tree *tree)
{
	struct arena *arena = &tally->arena;
	/* For each thread, the way to the span that was met last. */
	ARRAY(struct step) *paths = arena_alloc(arena, tally->threads.count * sizeof(*paths));

	JOURNAL_EACH(cursor, &tally->journal) {
		const struct interval *span = &cursor.interval;
		const struct span_row *row;
		struct stack *stack;

		if (!paths || span->kind != INTERVAL_SPAN)
			continue;
		__auto_type path = &paths[span->thread];

		while (path->count && path->items[path->count - 1].begin_ns > span->begin_ns)
			path->count--;
		row = tally->spans.items[span->subject];
		stack = call_tree_step(arena, tree,
				       path->count ? path->items[path->count - 1].stack : NULL,
				       row->title.name, span->unfinished);
		if (stack && ARENA_PUSH(arena, *path, (struct step){ span->begin_ns, stack }))
			stack->weight += cursor.detail.self_ns;
	}
}
