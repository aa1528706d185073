/* tally_merge, for the live views. */
#include "analysis/tally.h"

#include <sys/param.h>

static struct span_row *span_row_like(struct tally *tally, const struct title *title)
{
	return group_find_like(&tally->grouping, &tally->spans, sizeof(struct span_row), title);
}

static void merge_spans(struct tally *into, const struct tally *from)
{
	TABLE_EACH(const struct span_row *, more, from->spans) {
		struct span_row *row = span_row_like(into, &more->title);

		if (!row)
			return;
		distribution_merge(&into->arena, &row->durations, &more->durations);
		row->source = more->source;
		row->self_ns += more->self_ns;
		row->outermost_ns += more->outermost_ns;
		row->unfinished += more->unfinished;
		row->longest_unfinished_ns =
			MAX(row->longest_unfinished_ns, more->longest_unfinished_ns);
	}
	ARRAY_EACH(slow, from->slowest) {
		struct kept_span span = *slow;

		span.title = (struct title *)span_row_like(into, slow->title);
		if (!span.title || span.duration_ns <= slowest_floor(&into->slowest, span.title))
			continue;
		span.args = copy_args(&into->arena, slow->args.items, slow->args.count);
		slowest_insert(&into->arena, &into->slowest, span);
	}
}

static void merge_instants(struct tally *tally, struct table *into, const struct table *from)
{
	TABLE_EACH(const struct instant_row *, more, *from) {
		struct instant_row *row =
			group_find_like(&tally->grouping, into, sizeof(*row), &more->title);

		if (!row)
			return;
		if (!row->count)
			*row = (struct instant_row){ row->title, 0, more->first_ns, more->notice,
						     copy_args(&tally->arena, more->args.items,
							       more->args.count) };
		row->count += more->count;
	}
}

void tally_merge(struct tally *into, const struct tally *from)
{
	into->arena.exhausted |= from->arena.exhausted;
	into->grouping.keys_met |= from->grouping.keys_met;
	into->first_ns = MIN(into->first_ns, from->first_ns);
	into->last_ns = MAX(into->last_ns, from->last_ns);
	merge_spans(into, from);
	TABLE_EACH(const struct counter_row *, more, from->counters)
		counter_row_add(group_find_like(&into->grouping, &into->counters, sizeof(*more),
						&more->title),
				more);
	merge_instants(into, &into->instants, &from->instants);
	merge_instants(into, &into->notices, &from->notices);
}
