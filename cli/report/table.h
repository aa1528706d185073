/* Records found by key, and numbered from 0 in order of first sight. A zeroed table is empty. */
#pragma once

#include <traceprobe/event.h>

struct table {
	struct table_slot *slots;
	void **records;
	uint32_t count;
};

/* The key's record, which is zeroed when new and never moves. `number` may be NULL. */
void *table_get(struct table *table, struct traceprobe_text key, size_t record_size,
		uint32_t *number);

/* A copy of `records`, in the order of `compare`, which gets pointers to two of them. */
void **table_sorted(const struct table *table, int (*compare)(const void *, const void *, void *),
		    void *context);

/* `release`, which may be NULL, frees what a record points to. */
void table_free(struct table *table, void (*release)(void *record));

#define TABLE_KEY(object) ((struct traceprobe_text){ (const char *)&(object), sizeof(object) })

/* For comparison functions: negative if `a` is the larger. */
#define LARGER_FIRST(a, b) (((a) < (b)) - ((a) > (b)))
