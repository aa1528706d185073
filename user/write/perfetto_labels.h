/* The interned ids of an event's category, name, keys, source location and repeated strings. */
#pragma once

#include "support/array.h"
#include "write/perfetto_sequence.h"
#include "write/site_cache.h"

#define LABELS_VALUE_SLOTS 4096
#define LABELS_VALUE_SIZE 104

struct labels {
	uint64_t category, name, location; /* the last may be 0 */
	uint64_t *keys;
};

struct labelled_site {
	struct site_cache_key key;
	uint64_t told; /* the sequences that have all of these */
	struct labels labels;
	uint64_t keys[SITE_CACHE_ARGS];
};

/* A recent string value. Many never come again, so one gets an id only when it does. */
struct labelled_value {
	uint64_t id, told;
	size_t size;
	char text[LABELS_VALUE_SIZE];
};

enum {
	LABEL_CATEGORIES,
	LABEL_NAMES,
	LABEL_KEYS,
	LABEL_LOCATIONS,
	LABEL_TABLES
};

/* A zeroed one is empty. */
struct labeller {
	struct intern tables[LABEL_TABLES];
	struct labels irregular;
	ARRAY(uint64_t) keys, strings;
	uint64_t last_value_id;
	struct labelled_site sites[SITE_CACHE_SLOTS];
	struct labelled_value values[LABELS_VALUE_SLOTS];
};

/*
 * Writes any definitions that the sequence lacks to `*at`. The result, NULL if memory ran out,
 * lasts until the next call. So does `strings`, which has the id of each string value, or 0.
 */
const struct labels *labeller_label(struct labeller *labeller, const struct sequence *sequence,
				    char **at, const struct traceprobe_event *event);

bool labeller_is_full(const struct labeller *labeller);

/* Frees all that it holds, and leaves it empty. */
void labeller_clear(struct labeller *labeller);
