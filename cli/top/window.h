/* The last few seconds of a session: a tally for each, merged into a snapshot to be drawn. */
#pragma once

#include <traceprobe/session.h>

#include "analysis/tally.h"

#define WINDOW_MOST_SECONDS 60

struct snapshot {
	struct tally *tally; /* its counters and notices go back to the session's start */
	ARRAY(struct kept_span) slowest; /* a few of each row, even those inside slower ones */
	uint64_t taken_ns, length_ns;
	uint64_t events, lost; /* in that time */
	uint64_t all_events, all_lost, backlog;
	size_t process_count;
};

struct window {
	struct tally_options options;
	struct tally *lasting;
	struct second {
		struct tally *tally;
		uint64_t began_ns, events_before, lost_before;
	} seconds[WINDOW_MOST_SECONDS];
	size_t length, current;
};

void window_open(struct window *window, const struct group_keys *by, bool normalize, size_t length);
/* The session has started, so the first second counts from now. */
void window_begin(struct window *window);
void window_close(struct window *window);

/* A traceprobe_event_fn, whose context is the window. An event counts when it arrives. */
void window_take(void *context, const struct traceprobe_event *event);

/* Forgets the oldest second, and begins a new one. */
void window_advance(struct window *window, const struct traceprobe_session_status *status);

/* Replaces a snapshot, which may be zeroed. tally_free frees it. */
void window_snapshot(const struct window *window, const struct traceprobe_session_status *status,
		     struct snapshot *snapshot);
