/* The slowest single spans. One row may fill only a part of the list, so that it hides no other. */
#pragma once

#include "analysis/group.h"

/* One span, kept after its delivery. */
struct kept_span {
	const struct title *title;
	struct thread_name thread;
	uint32_t thread_number; /* in a stored trace's tally */
	uint64_t begin_ns, duration_ns;
	uint64_t span_id;
	uint8_t trace_id[16];
	struct arguments args;
};

struct kept_span span_keep(struct arena *arena, const struct title *title, uint32_t thread_number,
			   const struct traceprobe_event *event);

/* Whether `inner` runs within `outer`, on its thread or in its request. */
bool span_encloses(const struct kept_span *outer, const struct kept_span *inner);

struct slowest {
	struct kept_span *items; /* the slowest first */
	size_t count, capacity;
	size_t limit, row_limit;
};

/* How long a span of this row must last to get in. */
uint64_t slowest_floor(const struct slowest *slowest, const struct title *title);

/* For a span that is over the floor. Takes its arguments over. */
void slowest_insert(struct arena *arena, struct slowest *slowest, struct kept_span span);
