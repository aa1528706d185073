/* The latest events, in a fixed amount of memory. Sites must outlive it. */
#pragma once

#include "decode/bundle.h"
#include "decode/sink.h"

#define HISTORY_MIN_SIZE 4096

struct history;

struct history *history_open(size_t size, struct traceprobe_error *error);
void history_free(struct history *history);

/* Forgets the oldest events to make room. Returns the bytes used, or 0 if it can never fit. */
size_t history_add(struct history *history, const struct traceprobe_event *event);

/* The largest is small enough to leave little of the memory unused. */
size_t history_largest_bundle(const struct history *history);
void history_add_bundle(struct history *history, const struct bundle *bundle);

/* Gives the sink what it holds, oldest first, and keeps it. */
void history_replay(struct history *history, struct sink *sink);
