/* An event as the objects of Chrome's trace format, after any names that it is first to need. */
#pragma once

#include "write/arrows.h"
#include "write/site_cache.h"
#include "write/thread_names.h"

#define JSON_SITE_TEXT 424

/* A site's category and name, then each of its keys, escaped and punctuated. */
struct json_site {
	struct site_cache_key key;
	bool fits;
	uint16_t ends[SITE_CACHE_ARGS + 1];
	char text[JSON_SITE_TEXT + 32]; /* with room for put_padded to read on */
};

struct json_encoder {
	uint64_t origin_ns;
	bool as_lines; /* a newline after each object, in place of a comma and one before it */
	bool started;
	struct thread_names named;
	struct json_site sites[SITE_CACHE_SLOTS];
};

/* Needs content_bound bytes of room. Returns NULL if memory ran out. */
char *json_put_event(struct json_encoder *encoder, char *at, const struct traceprobe_event *event);

/* Needs ARROW_BOUND bytes. Both of its threads have had events. */
char *json_put_arrow(struct json_encoder *encoder, char *at, const struct arrow *arrow);
