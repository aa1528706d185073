#include "analysis/order.h"

#include <string.h>

static int compare_titles(const void *left, const void *right, void *context)
{
	(void)context;
	return group_compare(*(void *const *)left, *(void *const *)right);
}

static uint64_t figure_of(const struct span_row *row, enum sort_key key)
{
	switch (key) {
	case SORT_TOTAL:
		return row->total_ns;
	case SORT_SELF:
		return row->self_ns;
	case SORT_COUNT:
		return row->durations.count;
	case SORT_P50:
		return row->p50_ns;
	case SORT_P99:
		return row->p99_ns;
	case SORT_MAX:
		return row->durations.max;
	default:
		return 0;
	}
}

static int compare_spans(const void *left, const void *right, void *context)
{
	const struct span_row *a = *(void *const *)left, *b = *(void *const *)right;
	enum sort_key key = *(const enum sort_key *)context;

	return LARGER_FIRST(figure_of(a, key), figure_of(b, key))
		       ?: group_compare(&a->title, &b->title);
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct function *a = *(void *const *)left, *b = *(void *const *)right;

	(void)context;
	return LARGER_FIRST(a->self, b->self)
		       ?: LARGER_FIRST(a->total, b->total) ?: strcmp(a->name, b->name);
}

/* Those that a peer saw come before a loader's search for its libraries. */
static int compare_failures(const void *left, const void *right, void *context)
{
	const struct failure *a = *(void *const *)left, *b = *(void *const *)right;

	(void)context;
	if (a->has_peer != b->has_peer)
		return b->has_peer - a->has_peer;
	return LARGER_FIRST(a->count, b->count)
		       ?: LARGER_FIRST(b->first.begin_ns, a->first.begin_ns);
}

static uint64_t busy_time(const struct thread_row *row)
{
	const uint64_t *ns = row->has_states ? row->state_ns : row->wait_ns;

	return row->last_ns - row->first_ns - ns[TRACEPROBE_THREAD_SLEEPING];
}

static int compare_threads(const void *left, const void *right, void *context)
{
	const struct thread_row *a = *(void *const *)left, *b = *(void *const *)right;

	(void)context;
	return LARGER_FIRST(busy_time(a), busy_time(b))
		       ?: LARGER_FIRST(b->thread.tid, a->thread.tid);
}

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct change *a = left, *b = right;

	if (*(const enum sort_key *)context == SORT_CHANGE && a->added_ns != b->added_ns)
		return LARGER_FIRST(a->added_ns, b->added_ns);
	return compare_spans(&a->either, &b->either, context);
}

void order_spans(struct tally *tally, enum sort_key key)
{
	table_sort(&tally->spans, compare_spans, &key);
}

void order_tables(struct tally *tally)
{
	table_sort(&tally->counters, compare_titles, NULL);
	table_sort(&tally->instants, compare_titles, NULL);
	table_sort(&tally->notices, compare_titles, NULL);
	table_sort(&tally->samples.functions, compare_functions, NULL);
	table_sort(&tally->syscalls.failures, compare_failures, NULL);
	table_sort(&tally->threads, compare_threads, NULL);
}

static struct change change_of(const struct span_row *before, const struct span_row *after)
{
	struct change change = { before && before->durations.count ? before : NULL,
				 after && after->durations.count ? after : NULL, NULL, 0 };

	change.either = change.after ?: change.before;
	if (change.after)
		change.added_ns = (double)after->durations.total;
	if (change.before)
		change.added_ns -= (double)before->durations.total /
				   (double)before->durations.count *
				   (double)change.either->durations.count;
	return change;
}

struct change *order_changes(struct tally *baseline, struct tally *tally, enum sort_key key)
{
	const struct table *old = &baseline->spans, *new = &tally->spans;
	struct change *changes =
		arena_alloc(&tally->arena, (old->count + new->count + 1) * sizeof(*changes));
	size_t count = 0;

	if (!changes)
		return NULL;
	order_spans(baseline, SORT_NAME);
	order_spans(tally, SORT_NAME);
	for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
		int order = j == new->count   ? -1
			    : i == old->count ? 1
					      : group_compare(old->items[i], new->items[j]);

		changes[count] = change_of(order <= 0 ? old->items[i++] : NULL,
					   order >= 0 ? new->items[j++] : NULL);
		count += changes[count].either != NULL;
	}
	qsort_r(changes, count, sizeof(*changes), compare_changes, &key);
	return changes;
}
