/* The stage between the decoder and an output: whole requests, and only what may be shown. */
#pragma once

#include "decode/sink.h"

struct request_options {
	bool uses_ids;		   /* the output shows trace ids, so late links are worth a delay */
	uint64_t slow_ns;	   /* not 0: only requests that failed or lasted this long pass */
	const char *const *redact; /* globs of keys, ending with NULL; or NULL. Must outlive it */
	traceprobe_event_fn *on_notice; /* hears of each request that is let go early; or NULL */
	void *context;
};

/*
 * The sink to give events to, which is `next` itself if the options ask for nothing. It takes no
 * bundles, and its flush and close call those of `next`. Close gives `next` all that is held.
 * NULL if memory ran out, and then `next` has been closed.
 */
struct sink *requests_open(struct sink *next, const struct trace_summary *summary,
			   const struct request_options *options);
