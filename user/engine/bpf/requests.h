/* What is done about each fork, exec, load and exit. The caller holds the catalog's lock. */
#pragma once

#include "engine/bpf/context/context.h"
#include "engine/bpf/overhead.h"

struct requests {
	struct engine_host *host;
	struct programs *programs;
	struct targets targets;
	struct context context;
	struct overhead overhead;
	uint64_t last_gate_ns;
	uint64_t misses_seen; /* requests that were dropped or never made */
	char last_warning[sizeof(((struct traceprobe_error *)0)->message)];
};

void request_serve(struct requests *requests, struct long_request *asked);

/* From now on, holds the targets at new code. A session that wants no sites begins without that. */
int requests_hear_calls(struct requests *requests, struct traceprobe_error *error);

/* Makes up for requests that were missed, and does what was put off. */
void requests_catch_up(struct requests *requests, uint64_t now);

/* Recording is about to stop: marks the gaps that are still in doubt. */
void requests_conclude(struct requests *requests);
