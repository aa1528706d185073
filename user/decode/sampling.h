/*
 * --sample: a request is kept if the last 56 bits of its trace id are among the highest one in N.
 * OpenTelemetry's probability samplers choose the same way, so all hosts keep the same requests.
 */
#pragma once

#include "decode/flows.h"

bool sampling_keeps(const uint8_t trace_id[static 16], uint64_t sample);

/* Changes an id that we made up so that it is kept, or is not. */
void sampling_steer(uint8_t trace_id[static 16], uint64_t sample, bool keep);

/* Passes on to `next` the chosen requests, and all that is in no request. It has only `event`. */
struct sampling {
	struct sink sink;
	struct sink *next;
	uint64_t sample;
	bool is_flow_dropped[FLOWS_MAX]; /* by the low bits of its id */
};

/* For free(). */
struct sampling *sampling_new(uint64_t sample);
