/* Which events share a row of a table: those of one category and name, and the same --by values. */
#pragma once

#include <traceprobe/error.h>

#include "analysis/copy.h"
#include "analysis/field.h"
#include "analysis/table.h"
#include "support/array.h"

/* What would make a table larger falls into one row, whose name is "(other)". */
#define GROUP_LIMIT 20000
#define GROUP_KEY_BYTES_LIMIT ((size_t)16 << 20)
#define GROUP_MOST_KEYS 8
#define GROUP_CACHE_SLOTS 1024

/* The start of each row. */
struct title {
	const char *category, *name;
	struct arguments by; /* of spans, one for each key; null where a span has no such field */
	bool is_async, is_other;
	uint32_t number; /* its place in the table, until that is sorted */
};

struct group_keys {
	struct field fields[GROUP_MOST_KEYS];
	uint32_t count;
};

/* Adds those of a comma-separated list, which must outlive them. */
int group_keys_add(struct group_keys *keys, const char *list, struct traceprobe_error *error);

struct grouping {
	struct arena *arena;
	struct group_keys by;
	bool normalize;
	size_t limit;
	uint32_t keys_met; /* a bit for each key that some span had */

	ARRAY(char) key, normalized[GROUP_MOST_KEYS];
	struct cached_row {
		const struct traceprobe_site *site;
		const struct table *table;
		void *row;
	} rows_by_site[GROUP_CACHE_SLOTS];
};

static inline bool group_is_span(const struct traceprobe_event *event)
{
	return event->kind == TRACEPROBE_EVENT_SPAN || event->kind == TRACEPROBE_EVENT_ASYNC_SPAN;
}

void *group_look_up(struct grouping *grouping, struct table *table, size_t row_size,
		    const struct traceprobe_event *event);

/* The event's row, which begins with a title and is otherwise zeroed when new. */
static inline void *group_find(struct grouping *grouping, struct table *table, size_t row_size,
			       const struct traceprobe_event *event)
{
	struct cached_row *cached;

	if (!event->site || !(event->flags & TRACEPROBE_EVENT_REGULAR) ||
	    (grouping->by.count && group_is_span(event)))
		return group_look_up(grouping, table, row_size, event);
	cached = &grouping->rows_by_site[event->site->id % GROUP_CACHE_SLOTS];
	if (cached->site != event->site || cached->table != table)
		*cached = (struct cached_row){ event->site, table,
					       group_look_up(grouping, table, row_size, event) };
	return cached->row;
}

/* The same for a title of another table. */
void *group_find_like(struct grouping *grouping, struct table *table, size_t row_size,
		      const struct title *like);

int group_compare(const struct title *a, const struct title *b);
