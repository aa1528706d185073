#include <stdlib.h>
#include <string.h>

#include "must.h"
#include "report/tally.h"

static int compare_titles(const void *left, const void *right, void *context)
{
	const struct title *a = *(void *const *)left, *b = *(void *const *)right;

	(void)context;
	return strcmp(a->category, b->category) ?: strcmp(a->name, b->name);
}

static uint64_t figure_of(const struct span_name *name, enum sort_key key)
{
	switch (key) {
	case SORT_TOTAL:
		return name->durations.total;
	case SORT_SELF:
		return name->self_ns;
	case SORT_COUNT:
		return name->durations.count;
	case SORT_P50:
		return name->p50_ns;
	case SORT_P99:
		return name->p99_ns;
	case SORT_MAX:
		return name->durations.max;
	default:
		return 0;
	}
}

static int compare_span_names(const void *left, const void *right, void *context)
{
	const struct span_name *a = *(void *const *)left, *b = *(void *const *)right;
	enum sort_key key = *(const enum sort_key *)context;

	return LARGER_FIRST(figure_of(a, key), figure_of(b, key))
		       ?: compare_titles(left, right, NULL) ?: a->is_async - b->is_async;
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct function *a = *(void *const *)left, *b = *(void *const *)right;

	(void)context;
	return LARGER_FIRST(a->self, b->self)
		       ?: LARGER_FIRST(a->total, b->total) ?: strcmp(a->name, b->name);
}

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct change *a = left, *b = right;

	if (*(const enum sort_key *)context == SORT_CHANGE && a->added_ns != b->added_ns)
		return LARGER_FIRST(a->added_ns, b->added_ns);
	return compare_span_names(&a->either, &b->either, context);
}

struct span_name **order_span_names(const struct tally *tally, enum sort_key key)
{
	return (struct span_name **)table_sorted(&tally->span_names, compare_span_names, &key);
}

struct function **order_functions(const struct tally *tally)
{
	return (struct function **)table_sorted(&tally->functions, compare_functions, NULL);
}

void **order_by_title(const struct table *titled)
{
	return table_sorted(titled, compare_titles, NULL);
}

static struct change change_of(const struct span_name *before, const struct span_name *after)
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

struct change *order_changes(const struct tally *baseline, const struct tally *tally,
			     enum sort_key key)
{
	enum sort_key by_name = SORT_NAME;
	struct span_name **befores = order_span_names(baseline, by_name), **before = befores;
	struct span_name **afters = order_span_names(tally, by_name), **after = afters;
	size_t count = 0, most = (size_t)baseline->span_names.count + tally->span_names.count;
	struct change *changes = must_have(calloc(most + 1, sizeof(*changes)));

	while (*before || *after) {
		int order = !*after    ? -1
			    : !*before ? 1
				       : compare_span_names(before, after, &by_name);

		changes[count] =
			change_of(order <= 0 ? *before++ : NULL, order >= 0 ? *after++ : NULL);
		count += changes[count].either != NULL;
	}
	qsort_r(changes, count, sizeof(*changes), compare_changes, &key);
	free(befores);
	free(afters);
	return changes;
}
