/*
 * An external merge sort of events. When its buffer is full it writes that, sorted, to a scratch
 * file, and at the end it merges those runs. So its memory hardly depends on how many there are.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "read/heap.h"

/* What sorting, pairing and nesting need to know of an event. The packed event follows it. */
struct entry {
	int64_t time_ns;
	union {
		int64_t duration_ns;
		uint64_t pair; /* of a begin or end: the same for those that may pair */
	};
	uint64_t id;
	uint64_t number; /* in the order of adding */
	uint32_t size;	 /* of the packed event */
	uint32_t thread;
	uint32_t scope; /* a flow's id is unique within it; in a merge, the recording */
	uint32_t input; /* in a merge */
	uint8_t kind;
	bool omits_names;
	bool has_links; /* the packed event has ids, or arguments that bear on them */
};

typedef bool entry_precedes_fn(const struct entry *a, const struct entry *b, const void *context);

/* Zeroed at first, but for these two. */
struct sorter {
	entry_precedes_fn *precedes;
	const void *context;

	int errnum; /* of its first failure, after which it takes and gives nothing */
	ARRAY(char) bytes;
	ARRAY(uint32_t) offsets; /* of the entries in those */
	size_t next;		 /* of those offsets */
	FILE *scratch;
	ARRAY(struct sorted_run) runs;
	pointer_heap merging;
	struct sorted_run *current;
};

/* Room for an entry and so many bytes after it, or NULL. It stays in place until the next. */
struct entry *sorter_reserve(struct sorter *sorter, size_t size);
/* Adds that entry, whose `size` is filled in. */
void sorter_commit(struct sorter *sorter);

/* Nothing more will be added. */
void sorter_finish(struct sorter *sorter);
/* Valid until the next call. NULL after the last, or a failure. */
struct entry *sorter_next(struct sorter *sorter);

void sorter_free(struct sorter *sorter);

static inline size_t entry_size(const struct entry *entry)
{
	return sizeof(*entry) + entry->size;
}
