/* Sorts the tables of a settled tally in place, and sets its spans against a baseline's. */
#pragma once

#include "analysis/tally.h"

enum sort_key {
	SORT_TOTAL,
	SORT_SELF,
	SORT_COUNT,
	SORT_P50,
	SORT_P99,
	SORT_MAX,
	SORT_NAME,
	SORT_CHANGE,
};

void order_spans(struct tally *tally, enum sort_key key);

/* Counters, instants and notices by name; functions, failures and threads from the busiest. */
void order_tables(struct tally *tally);

/* One row of spans in two traces. It has no finished span in a trace whose side is NULL. */
struct change {
	const struct span_row *before, *after, *either;
	double added_ns; /* the change of its mean, times its count now */
};

/*
 * The list is in the arena of `tally`, and ends with a change whose `either` is NULL. NULL if
 * memory ran out. It leaves the spans of both sorted by name.
 */
struct change *order_changes(struct tally *baseline, struct tally *tally, enum sort_key key);
