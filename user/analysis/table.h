/* Records found by key, and listed in order of first sight. A zeroed table is empty. */
#pragma once

#include <traceprobe/event.h>

#include "analysis/arena.h"

struct table {
	struct table_slot *slots;
	void **items;
	size_t count, capacity;
	size_t key_bytes;
};

void *table_find(const struct table *table, struct traceprobe_text key);

/* The key's record, which is zeroed when new and never moves. */
void *table_get(struct arena *arena, struct table *table, struct traceprobe_text key,
		size_t record_size);

/* Reorders `items`. `compare` gets pointers to two of them. */
void table_sort(struct table *table, int (*compare)(const void *, const void *, void *),
		void *context);

#define TABLE_KEY(object) ((struct traceprobe_text){ (const char *)&(object), sizeof(object) })

/* TABLE_EACH(struct cause *, cause, table) */
#define TABLE_EACH(pointer_type, record, table) \
	for (__typeof__(pointer_type)(record), *at_ = (void *)(table).items; \
	     at_ && (void **)at_ < (table).items + (table).count && ((record) = *at_); at_++)

/* For comparison functions: negative if `a` is the larger. */
#define LARGER_FIRST(a, b) (((a) < (b)) - ((a) > (b)))
