/* The flight recorder: a sink that keeps the latest events, and writes them when there is cause. */
#pragma once

#include "route/parts.h"

struct flight;

struct flight *flight_open(struct parts *parts, const struct traceprobe_output_options *options,
			   struct traceprobe_error *error);
void flight_free(struct flight *flight);

struct sink *flight_sink(struct flight *flight);
void flight_advance(struct flight *flight, uint64_t now_ns);
void flight_snapshot(struct flight *flight);
void flight_finish(struct flight *flight);

/* Hits that were too large to keep, or that belonged in a window that could not be written. */
uint64_t flight_lost(const struct flight *flight);
