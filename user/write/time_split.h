/*
 * What a span's thread waited for. A wait inside a span ends before the span does, so it has come
 * by then. A span's waits are then summed into one stretch, which is all that an outer span needs.
 */
#pragma once

#include <stdbool.h>

#include <traceprobe/event.h>

struct time_split {
	uint64_t state_ns[TRACEPROBE_THREAD_BLOCKED + 1];
	uint64_t longest_ns;
	enum traceprobe_thread_state longest_state;
};

/* A zeroed one is empty. */
struct time_splitter {
	struct thread_waits *threads;
	size_t stretch_count;
	uint64_t forgotten_ns; /* a span that began earlier may have had waits that were dropped */
};

void time_splitter_add(struct time_splitter *splitter, const struct traceprobe_event *state);

/* False if the span had no wait, or if its waits are no longer known. */
bool time_splitter_take(struct time_splitter *splitter, const struct traceprobe_event *span,
			struct time_split *split);

void time_splitter_free(struct time_splitter *splitter);
