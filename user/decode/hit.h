/* One firing of a site, with its values read. */
#pragma once

#include "decode/site_table.h"

#define HIT_MAX_ARGS TRACEPROBE_INLINE_MAX_ARGS

struct hit {
	const struct known_site *site;
	struct traceprobe_text name;
	uint64_t id;	   /* of an async span or flow; or the frame */
	uint64_t time;	   /* set by the caller, unless the hit `is_timed` */
	uint64_t duration; /* likewise */
	uint32_t pair;
	uint32_t arg_count;
	uint8_t kind;
	bool is_regular; /* its name and keys are its site's */
	bool is_timed;
	bool is_sampled; /* sampling has already chosen to keep it */
	struct traceprobe_arg args[HIT_MAX_ARGS];
	char cut_name[4096];
};

/* Each returns where the values end, or NULL if they are malformed. Texts point into the bytes. */
const uint8_t *hit_read_direct(struct hit *hit, const struct known_site *site,
			       const struct record_stamp *record, uint64_t max_string);
const uint8_t *hit_read_buffered(struct hit *hit, const struct known_site *site, const uint8_t *at,
				 const uint8_t *end, uint64_t max_string);

/* A begin that outlives its record. The buffer is kept from one use to the next. */
struct held {
	const struct known_site *site;
	struct traceprobe_text name;
	struct traceprobe_arg *args; /* the buffer: arguments, and then texts */
	uint32_t arg_count;
	uint32_t capacity;
	bool is_regular;
};

/* Adds what it allocates to `*bytes_held`. False if memory ran out. */
bool held_store(struct held *held, const struct hit *hit, size_t *bytes_held);
void held_free(struct held *held, size_t *bytes_held);
