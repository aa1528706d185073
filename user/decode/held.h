/* A begin that outlives its record. The buffer is kept from one use to the next. */
#pragma once

#include "decode/hit.h"

struct held {
	const struct known_site *site;
	struct traceprobe_text name;
	struct traceprobe_arg *args; /* the buffer: arguments, and then texts */
	uint32_t arg_count;
	uint32_t capacity;
	bool is_regular;
	uint16_t traits;
	/* Only with the traits that say so. */
	uint64_t at;
	struct traceprobe_text track;
};

bool held_store_values(struct held *held, const struct hit *hit, size_t *bytes_held);

/* Adds what it allocates to `*bytes_held`. False if memory ran out. */
static inline bool held_store(struct held *held, const struct hit *hit, size_t *bytes_held)
{
	held->site = hit->site;
	held->name = hit->name;
	held->arg_count = hit->arg_count;
	held->is_regular = hit->is_regular;
	held->traits = hit->traits;
	return (hit->is_regular && !hit->arg_count && !(hit->traits & (HIT_AT | HIT_TRACK))) ||
	       held_store_values(held, hit, bytes_held);
}

void held_free(struct held *held, size_t *bytes_held);
