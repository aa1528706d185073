#include "analysis/recursion.h"

#include "analysis/journal.h"

/* The outermost span of one row, on one thread, that was met last. */
struct outermost {
	uint32_t thread;
	uint64_t id; /* async spans nest only in one with the same id */
	uint64_t begin_ns, end_ns;
};

void recursion_find(struct tally *tally)
{
	struct outermost **latest = NULL; /* by row, to save looking it up */
	struct table table = { 0 };

	TABLE_EACH(const struct span_row *, row, tally->spans)
		if (row->may_recurse && !latest)
			latest = arena_alloc(&tally->arena, tally->spans.count * sizeof(void *));
	if (!latest)
		return;
	JOURNAL_EACH(cursor, &tally->journal) {
		const struct interval *span = &cursor.interval;
		const uint32_t key[] = { span->subject, span->thread };
		uint64_t id = span->kind == INTERVAL_ASYNC_SPAN ? cursor.detail.id : 0;
		struct outermost *outer;
		struct span_row *row;

		if (span->kind > INTERVAL_ASYNC_SPAN || span->unfinished)
			continue;
		row = tally->spans.items[span->subject];
		if (!row->may_recurse)
			continue;
		outer = latest[span->subject];
		if (!outer || outer->thread != span->thread)
			outer = latest[span->subject] =
				table_get(&tally->arena, &table, TABLE_KEY(key), sizeof(*outer));
		if (!outer)
			return;
		if (id == outer->id && span->begin_ns >= outer->begin_ns &&
		    span->end_ns <= outer->end_ns)
			row->recursive_ns += span->end_ns - span->begin_ns;
		else
			*outer = (struct outermost){ span->thread, id, span->begin_ns,
						     span->end_ns };
	}
}
