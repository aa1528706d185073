/*
 * Writes an output's parts one after another, each a whole trace with counts of its own. Most
 * outputs have just one. After a failure no other begins. A file that failed stays open, and goes
 * on counting, so that it states all that it lacks.
 */
#pragma once

#include <sys/param.h>

#include "decode/flow_repair.h"
#include "route/endpoint.h"
#include "support/clock.h"
#include "write/backoff.h"
#include "write/format.h"

/* The two leave out the hits for which the format has no place. */
struct hit_counts {
	uint64_t saved, lost;
};

struct parts {
	struct endpoint endpoint;
	const struct format *format;
	struct destination destination;
	const struct trace_summary *session;

	/* The open part. Its `events` grows by each event's hits; the caller counts the rest. */
	struct sink *sink; /* NULL if there is none */
	struct trace_summary summary;
	bool starts_midway;
	struct flow_repair flows;
	uint64_t taken; /* events, notices included */

	uint64_t count;
	uint64_t closed_events;	  /* hits given to the parts that have ended */
	struct hit_counts closed; /* and what became of them */
	uint64_t left_out;

	bool reconnects; /* a socket's failure ends only its part */
	struct backoff backoff;
	uint64_t untold_lost; /* what the next part is to count as lost */

	bool failed;
	struct traceprobe_error error;
};

/* Readies the next file to take bytes. False if the output has failed, as with parts_begin. */
bool parts_prepare(struct parts *parts);

/* `starts_midway` says that earlier events are not in this part. It may wait to reconnect. */
bool parts_begin(struct parts *parts, bool starts_midway);

/* A part must be open. */
static inline void parts_event(struct parts *parts, const struct traceprobe_event *event)
{
	parts->summary.events += event->hits;
	parts->taken++;
	if (parts->starts_midway && flow_repair_concerns(event))
		flow_repair_pass(&parts->flows, event, parts->sink);
	else
		parts->sink->event(parts->sink, event);
}

/* An event may claim to end in the future, and must not then move deadlines there. */
static inline uint64_t parts_arrival(const struct traceprobe_event *event)
{
	return MIN(event->time_ns + event->duration_ns, clock_now());
}

/* Ends the open part, unless the disk is full: a next one could not even say so. */
void parts_end_for_next(struct parts *parts);

/* What has become of the hits given to all parts. */
struct hit_counts parts_counts(const struct parts *parts);

/* Counts an event for which no part could begin. */
void parts_drop(struct parts *parts, const struct traceprobe_event *event);

/* These do nothing if no part is open. */
void parts_flush(struct parts *parts);
void parts_end(struct parts *parts);

/* Ends the open part, whose reader has gone, before another event is lost to it. */
void parts_hang_up(struct parts *parts);

/* Notes the result of a call that was given parts_error(). Returns whether it succeeded. */
bool parts_check(struct parts *parts, int result);
struct traceprobe_error *parts_error(struct parts *parts);
