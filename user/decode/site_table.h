/* The sites that a stream has defined. */
#pragma once

#include <record.h>
#include <traceprobe/event.h>

#include "support/array.h"
#include "support/table.h"

/* How to get a number out of the word that holds it. */
struct number_form {
	uint64_t mask, sign;
	size_t offset; /* in an event in a batch, after its header */
};

struct known_site {
	struct traceprobe_site shown;
	struct traceprobe_text category, name;
	uint32_t category_id, pair;
	uint16_t flags;
	uint8_t kind, value_count;
	uint8_t lead;		/* values before the arguments */
	bool is_plain;		/* every value is an argument, with a key of its own */
	uint16_t fixed_size;	/* of an event in a batch, with its header; 0 if it has strings */
	uint16_t repeats;	/* bit i: a later value has value i's key, and wins */
	uint64_t bundled_below; /* a shorter event of it may go in a bundle; 0 if none may */
	uint8_t types[RECORD_MAX_VALUES];
	struct traceprobe_text *keys;
	/*
	 * NULL unless it is plain and has only integers, pointers and doubles. Each hit then just
	 * puts its values in these arguments, which have their keys and types.
	 */
	struct traceprobe_arg *numbers;
	struct number_form *forms;
	struct site_key {
		uint32_t pool, key, pid;
	} place;
	UT_hash_handle hh;
};

/* What an argument is, whose value has this type of the probe's and is no string. */
static inline enum traceprobe_type number_type(unsigned type)
{
	switch (type) {
	case TRACEPROBE_VALUE_BOOL:
		return TRACEPROBE_TYPE_BOOL;
	case TRACEPROBE_VALUE_FLOAT:
		return TRACEPROBE_TYPE_FLOAT;
	case TRACEPROBE_VALUE_DOUBLE:
		return TRACEPROBE_TYPE_DOUBLE;
	case TRACEPROBE_VALUE_POINTER:
		return TRACEPROBE_TYPE_POINTER;
	default:
		return type < TRACEPROBE_VALUE_UNSIGNED ? TRACEPROBE_TYPE_INT
							: TRACEPROBE_TYPE_UINT;
	}
}

#define SITE_CACHE_SIZE 1024

struct site_table {
	ARRAY(struct known_site *) by_id;
	struct known_site *by_key;
	const struct known_site *cache[SITE_CACHE_SIZE];
};

/* For free(). NULL, with errno set, if the record is malformed or memory ran out. */
struct known_site *known_site_new(const struct record_site *record);

int site_table_add(struct site_table *table, const struct record_site *record);
void site_table_free(struct site_table *table);

static inline struct known_site *site_table_get(const struct site_table *table, uint32_t id)
{
	return id < table->by_id.capacity ? table->by_id.items[id] : NULL;
}

const struct known_site *site_table_search(struct site_table *table, struct site_key place);

static inline size_t site_cache_index(uint32_t key)
{
	return key * 0x9e3779b1U >> 22;
}

/* The buffered site that wrote an event with this key. */
static inline const struct known_site *site_table_find(struct site_table *table,
						       struct site_key place)
{
	const struct known_site *site = table->cache[site_cache_index(place.key)];

	if (site && site->place.key == place.key && site->place.pool == place.pool &&
	    (!site->place.pid || site->place.pid == place.pid))
		return site;
	return site_table_search(table, place);
}
