/* SPDX-License-Identifier: MIT */
/*
 * libtraceprobe: read traces that are already recorded. This needs no privileges.
 *
 * An input is a capture (.tpr), Chrome JSON or a .cpuprofile, plain or gzipped, and is told by its
 * content. Several inputs become one timeline. Structs begin with their own size, as those of
 * session.h do.
 */
#ifndef TRACEPROBE_TRACE_H
#define TRACEPROBE_TRACE_H

#include <stdbool.h>

#include <traceprobe/error.h>
#include <traceprobe/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `total` is 0 if it is unknown. Returning false ends the job with ECANCELED. */
typedef bool traceprobe_progress_fn(void *context, const char *stage, uint64_t done,
				    uint64_t total);

struct traceprobe_trace_options {
	size_t size;
	const char *const *inputs; /* paths, or "-" for standard input; ends with NULL */
	const char *filter;	   /* NULL keeps every category; notices are always kept */
	/* Counted from the trace's origin. A span that reaches into the range is kept whole. */
	uint64_t from_ns;
	uint64_t to_ns; /* 0 is the end */
	traceprobe_warning_fn *on_warning;
	traceprobe_progress_fn *on_progress;
	void *context; /* for every callback */
	/* For rows and otlp. NULL is OTEL_SERVICE_NAME, or else each process's name. */
	const char *service;
	/*
	 * A span may join its request after events in it have ended. This holds those back until
	 * their `trace_id` is sure, which puts them later in the order.
	 */
	bool needs_trace_ids;
	/* Each "KEY OP VALUE", ending with NULL. Keeps the spans that satisfy all, with all in
	 * them. */
	const char *const *where;
	/* Only for converting, and as in traceprobe_output_options. */
	uint64_t slow_requests_ns;
	const char *const *redact;
};

struct traceprobe_trace_status {
	size_t size;
	uint64_t origin_ns;	  /* no event is earlier */
	uint64_t min_duration_ns; /* shorter spans were not recorded */
	uint64_t sample;	  /* one request in this many was recorded; 0 is all */
	uint64_t events;	  /* probe hits, after the filter and the range */
	uint64_t lost;		  /* and those dropped, in the whole recording */
	uint64_t unmatched_ends;  /* left out, because the begin was not seen */
	uint64_t non_finite;	  /* counter values left out */
	uint64_t uncertain_gaps;  /* places where an unknown number of events may be missing */
	uint64_t unknown_events;  /* left out, being malformed or of kinds that we do not model */
};

/* Calls `on_event` for each event. Sites live until it returns. `status` may be NULL. */
int traceprobe_trace_read(const struct traceprobe_trace_options *options,
			  traceprobe_event_fn *on_event, struct traceprobe_trace_status *status,
			  struct traceprobe_error *error);

/*
 * Writes the events to `output`, a path, a URL or "-", in `format` or, if that is NULL, by the
 * extension. An existing file is replaced only on success, and none is left readable by more users
 * than an input is. `status` may be NULL.
 */
int traceprobe_trace_convert(const struct traceprobe_trace_options *options, const char *output,
			     const char *format, struct traceprobe_trace_status *status,
			     struct traceprobe_error *error);

#ifdef __cplusplus
}
#endif

#endif
