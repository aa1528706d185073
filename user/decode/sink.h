/*
 * A sink takes events. A format is a sink that writes them; rotation, the flight recorder and the
 * filters of `convert` are sinks that pass them on to another.
 */
#pragma once

#include <stdbool.h>

#include <traceprobe/error.h>
#include <traceprobe/event.h>

/* What a trace says about itself. Its source keeps the counts current as it delivers events. */
struct trace_summary {
	uint64_t origin_ns;	 /* CLOCK_MONOTONIC; no event is earlier */
	uint64_t origin_wall_ns; /* CLOCK_REALTIME at the same moment, or 0 if unknown */
	char host[72];
	char boot_id[40]; /* traces with the same one share a monotonic clock; may be empty */
	uint64_t min_duration_ns;
	uint64_t sample; /* one request in this many was kept; 0 is all */

	uint64_t events; /* probe hits received */
	uint64_t lost;
	uint64_t unmatched_ends; /* left out, because the begin was not seen */
	uint64_t non_finite;	 /* counter values left out */
	uint64_t uncertain_gaps; /* places where an unknown number of events may be missing */
	uint64_t unknown_events; /* in an imported trace, of kinds that we do not model */

	bool has_late_links; /* a span may get its ids after events in it have been delivered */
};

struct bundle;

/*
 * After a failure a sink drops what it is given, and flush and close keep returning that failure.
 * The summary that it was opened with outlives it.
 */
struct sink {
	void (*event)(struct sink *sink, const struct traceprobe_event *event);
	/* Makes what it has taken visible to a reader. */
	int (*flush)(struct sink *sink, struct traceprobe_error *error);
	/* Completes the trace and frees the sink. */
	int (*close)(struct sink *sink, struct traceprobe_error *error);

	/* Only for a sink that takes bundles: see decode/bundle.h. */
	size_t largest_bundle; /* 0 while it wants none */
	void (*bundle)(struct sink *sink, const struct bundle *bundle);
	/*
	 * Hears of each site, by its name or with NULL if its events name themselves. Gives the
	 * duration from which such an event must come by itself.
	 */
	uint64_t (*site_meet)(struct sink *sink, const struct traceprobe_text *name);
};

#define SINK_OWNER(pointer, type) ((type *)((char *)(pointer)-offsetof(type, sink)))
