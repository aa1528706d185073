/* Numbers for byte strings, from 1 in the order of first sight. A zeroed table is empty. */
#pragma once

#include <stdbool.h>

#include <traceprobe/event.h>

/* A table that holds more is to be cleared, so that ever new names cannot fill memory. */
#define INTERN_MEMORY_LIMIT ((size_t)8 << 20)

struct intern {
	struct intern_entry *entries;
	size_t memory;
	size_t extra;	  /* the size of the caller's record for each string */
	uint64_t last_id; /* goes on through a clear */
};

struct interned {
	uint64_t id; /* 0 if memory ran out */
	bool is_new;
	/* Zeroed at first, followed by a copy of the key, and in place until a clear. */
	void *record;
};

struct interned intern_get(struct intern *table, struct traceprobe_text key);
void intern_clear(struct intern *table);

static inline bool intern_is_full(const struct intern *table)
{
	return table->memory > INTERN_MEMORY_LIMIT;
}

#define INTERN_KEY(object) ((struct traceprobe_text){ (const char *)&(object), sizeof(object) })
