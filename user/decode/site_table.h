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

/* What sets a hit apart. Its site gives it the first ones, and its values may add more. */
enum hit_trait {
	HIT_FRAME = 1 << 0,	   /* `id` is a stack pointer, and its end has the same */
	HIT_ROAMS = 1 << 1,	   /* its end has the same `id`, in any order and on any thread */
	HIT_EXCLUSIVE = 1 << 2,	   /* see RECORD_SITE_EXCLUSIVE */
	HIT_LINKS = 1 << 3,	   /* its arguments may bear on a span's ids or flags */
	HIT_CONTEXT = 1 << 4,	   /* it has `context` */
	HIT_SAMPLED = 1 << 5,	   /* see RECORD_HIT_SAMPLED */
	HIT_ASYNC = 1 << 6,	   /* a scope that is never on its thread's stack */
	HIT_AT = 1 << 7,	   /* it has `at` */
	HIT_WHOLE = 1 << 8,	   /* with AT: a span that is over, and lasted until `until` */
	HIT_TRACK = 1 << 9,	   /* it has `track` */
	HIT_TRACK_ID = 1 << 10,	   /* a begin or end that pairs by the track's `id` */
	HIT_ANY_FLOW = 1 << 11,	   /* see TRACEPROBE_INLINE_ANY_FLOW */
	HIT_THREAD_NAME = 1 << 12, /* it has `thread_name` */
	HIT_PROCESS_NAME = 1 << 13,
};

struct known_site {
	struct traceprobe_site shown;
	struct traceprobe_text category, name;
	uint32_t category_id, pair;
	uint32_t name_hash; /* with the category */
	uint16_t flags;
	uint16_t traits;
	uint8_t kind, value_count;
	uint8_t lead;  /* values before the arguments */
	bool is_plain; /* every value but a scope's id is an argument, with a key of its own */
	uint16_t fixed_size; /* of an event in a batch, with its header; 0 if it has strings */
	uint8_t end_size;    /* of a scope's end in a batch, likewise */
	uint16_t hidden; /* bit i: value i's key is reserved, or a later value has it and wins */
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
	} key;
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

const struct known_site *site_table_search(struct site_table *table, struct site_key wanted);

static inline size_t site_cache_index(uint32_t key)
{
	return key * 0x9e3779b1U >> 22;
}

/* The buffered site that wrote an event with this key. */
static inline const struct known_site *site_table_find(struct site_table *table,
						       struct site_key wanted)
{
	const struct known_site *site = table->cache[site_cache_index(wanted.key)];

	if (site && site->key.key == wanted.key && site->key.pool == wanted.pool &&
	    (!site->key.pid || site->key.pid == wanted.pid))
		return site;
	return site_table_search(table, wanted);
}
