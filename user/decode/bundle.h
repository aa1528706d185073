/*
 * A stretch of a batch that holds only instants and whole scopes. It leaves what is open on its
 * thread as it was. So a sink that forgets most of what it is
 * given, as the flight recorder does, can keep the bytes and have them decoded only if it needs
 * them.
 */
#pragma once

#include "decode/timeline.h"

/* So many bytes after the events must be readable. */
#define BUNDLE_MARGIN 8

struct bundle {
	struct site_table *sites; /* the decoder's, which must outlive the bundle */
	const struct traceprobe_thread *thread;
	const uint8_t *events;
	uint32_t size;
	uint32_t pool;
	uint64_t base_ns, rate; /* as in a run */
	uint64_t last_time;	/* the thread's, before the first event */
	uint64_t max_string;
	uint64_t seed;	       /* the thread's */
	struct span_ids outer; /* of the span that the events are in */
};

struct bundle_extent {
	uint32_t events;
	uint32_t seen; /* the events that could have been in it, had their scopes ended */
	uint64_t last_time;
	uint64_t covered_ns; /* by its scopes */
};

/* Cuts the size down to the events that can be in a bundle, are recorded, and come by `limit`. */
struct bundle_extent bundle_fit(struct bundle *bundle, const struct category_time *categories,
				uint64_t limit);

/* Gives the sink the events that the decoder would have. The decoder may be delivering one. */
void bundle_open(const struct bundle *bundle, struct sink *sink);
