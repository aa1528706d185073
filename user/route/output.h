/*
 * One `-o` of a live session: the endpoint, the format, and any rotation or flight recorder in
 * front of them. The session gives each output a thread and a decoder of its own, so any call here
 * may block without holding up the target or another output.
 */
#pragma once

#include <traceprobe/session.h>

#include "collect/urgency.h"
#include "decode/sink.h"
#include "support/account.h"
#include "support/error.h"

struct output;

/* What the session lends an output. It outlives the output. */
struct output_host {
	pid_t pid;		       /* fills in {pid} */
	const struct account *account; /* whose rights open files; NULL for our own */
	const _Atomic enum urgency *urgency;
	struct warnings warnings; /* may be called from the output's thread */
	/* Gives the sink the spans that are open now, as unfinished, and leaves them open. */
	void (*peek_open_spans)(void *context, struct sink *sink);
	void *context;
	int64_t (*note_failure)(int fd, uint64_t due); /* capture_note_failure */
};

/* Checks the options, connects, or opens and locks the file. Truncates nothing. */
struct output *output_open(const struct traceprobe_output_options *options,
			   const struct output_host *host, struct traceprobe_error *error);

/* Recording has begun: truncate, and start the trace. Later calls are on the output's thread. */
void output_start(struct output *output, const struct trace_summary *summary);

/*
 * A plain .tpr output takes the raw record stream, in a capture's layout, and has no sink. Any
 * other has a sink, which the session feeds but never flushes or closes.
 */
struct sink *output_sink(struct output *output);
void output_write_records(struct output *output, const void *records, size_t size);

/* Every event that ended before `now_ns` has been delivered. Comes at least every 50 ms. */
void output_advance(struct output *output, uint64_t now_ns);

/* These two say whether the request applies to this output; they may be called from any thread. */
bool output_can_rotate(const struct output *output);
bool output_can_snapshot(const struct output *output);
void output_rotate(struct output *output);
void output_snapshot(struct output *output);

/* The last event has been delivered: complete the trace. */
void output_finish(struct output *output);

/* A failure is kept for this to report, and from then on events count as lost. */
void output_status(const struct output *output, struct traceprobe_output_status *status);

/* Removes a file that it made, if it never started. */
void output_free(struct output *output);
