/* The sink that writes every event, and starts a new part by size, by time or on request. */
#pragma once

#include "route/parts.h"

struct rotation {
	struct sink sink;
	struct parts *parts;
	uint64_t size_limit; /* these two are UINT64_MAX if there is none */
	uint64_t deadline_ns;
	uint64_t period_ns;
	struct trace_summary counted; /* the counts that parts have been given so far */
};

void rotation_init(struct rotation *rotation, struct parts *parts,
		   const struct traceprobe_output_options *options);
void rotation_start(struct rotation *rotation);

/* Also brings the open part's counts up to date. */
void rotation_advance(struct rotation *rotation, uint64_t now_ns);
void rotation_next(struct rotation *rotation);
void rotation_finish(struct rotation *rotation);
