/* One firing of a site, with its values read. */
#pragma once

#include <string.h>

#include "decode/site_table.h"
#include "decode/span_ids.h"

#define HIT_MAX_ARGS TRACEPROBE_INLINE_MAX_ARGS

struct hit {
	const struct known_site *site;
	struct traceprobe_text name;
	uint64_t id;   /* of an async span, flow, scope or track; or the frame */
	uint64_t time; /* when it fired; set by the caller */
	uint32_t pair;
	uint32_t arg_count;
	uint16_t traits;
	uint8_t kind;
	bool is_regular;	     /* its name and keys are its site's */
	struct traceprobe_arg *args; /* its own, or its site's `numbers` */
	/* Only with the traits that say so. */
	uint64_t at, until; /* times that the program gave */
	struct traceprobe_text track, thread_name, process_name;
	struct span_ids context; /* the ids that Node.js gave */

	struct traceprobe_arg own_args[HIT_MAX_ARGS];
	char cut_name[4096];
};

static inline void hit_begin(struct hit *hit, const struct known_site *site,
			     struct traceprobe_arg *args)
{
	hit->site = site;
	hit->name = site->name;
	hit->pair = site->pair;
	hit->kind = site->kind;
	hit->args = args;
	hit->arg_count = site->value_count;
	hit->is_regular = true;
	hit->traits = site->traits;
}

/* All that a plain site's values need. */
static inline void hit_take_scope_id(struct hit *hit)
{
	if (hit->site->lead) {
		hit->id = hit->args++->value.u;
		hit->arg_count--;
	}
}

/* A hash of its name and category. */
uint32_t hit_name_hash(const struct hit *hit);

/* For a site that has `numbers`. They are at their own sizes if `is_packed`, and else in words. */
static inline void hit_read_numbers(struct hit *hit, const struct known_site *site,
				    const uint8_t *at, bool is_packed)
{
	const struct number_form *form = site->forms;
	struct traceprobe_arg *arg = site->numbers;

	hit_begin(hit, site, arg);
	for (size_t i = 0, count = site->value_count; i < count; i++, form++, arg++) {
		uint64_t word;

		memcpy(&word, at + (is_packed ? form->offset : i * sizeof(word)), sizeof(word));
		arg->value.u = ((word & form->mask) ^ form->sign) - form->sign;
	}
	hit_take_scope_id(hit);
}

/* Each returns where the values end, or NULL if they are malformed. Texts point into the bytes. */
const uint8_t *hit_read_direct(struct hit *hit, const struct known_site *site,
			       const struct record_stamp *record, uint64_t max_string);
const uint8_t *hit_read_buffered(struct hit *hit, const struct known_site *site, const uint8_t *at,
				 const uint8_t *end, uint64_t max_string);
