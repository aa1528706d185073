/*
 * A part that is full, or whose time is up, ends at once, but the next begins only when there is
 * something to put in it. So a quiet hour makes no files, and --keep does not trade the last busy
 * parts for empty ones.
 */
#include "route/rotation.h"

static uint64_t catch_up(uint64_t *counted, uint64_t total)
{
	uint64_t missing = total > *counted ? total - *counted : 0;

	*counted += missing;
	return missing;
}

/*
 * Gives the open part the session's counts that no part has. The begin of an open span waits for
 * the part where the span ends, unless spans are filtered: then it may never be delivered.
 */
static void settle(struct rotation *rotation, bool is_last)
{
	const struct trace_summary *session = rotation->parts->session;
	struct trace_summary *part = &rotation->parts->summary, *counted = &rotation->counted;
	uint64_t unmatched = catch_up(&counted->unmatched_ends, session->unmatched_ends);
	uint64_t non_finite = catch_up(&counted->non_finite, session->non_finite);

	part->unmatched_ends += unmatched;
	part->non_finite += non_finite;
	part->events += unmatched + non_finite;
	part->lost += catch_up(&counted->lost, session->lost);
	part->uncertain_gaps += catch_up(&counted->uncertain_gaps, session->uncertain_gaps);
	counted->events = rotation->parts->closed_events + part->events;
	if (is_last || session->min_duration_ns || session->sample > 1)
		part->events += catch_up(&counted->events, session->events);
}

static void end_part(struct rotation *rotation)
{
	if (!rotation->parts->sink)
		return;
	settle(rotation, false);
	parts_end_for_next(rotation->parts);
}

static void pass_deadline(struct rotation *rotation, uint64_t now_ns)
{
	uint64_t late = now_ns - rotation->deadline_ns;

	if (now_ns < rotation->deadline_ns)
		return;
	rotation->deadline_ns = now_ns + (rotation->period_ns - late % rotation->period_ns);
	if (rotation->parts->taken)
		end_part(rotation);
}

/* Bytes count at their full size until a flush has compressed them. */
static void end_if_full(struct rotation *rotation)
{
	if (rotation->parts->destination.gzip)
		parts_flush(rotation->parts);
	if (rotation->parts->destination.size >= rotation->size_limit)
		end_part(rotation);
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct rotation *rotation = SINK_OWNER(sink, struct rotation);
	struct parts *parts = rotation->parts;

	if (event->time_ns + event->duration_ns >= rotation->deadline_ns)
		pass_deadline(rotation, parts_arrival(event));
	if (!parts->sink && !parts_begin(parts, true)) {
		parts_drop(parts, event);
		return;
	}
	parts_event(parts, event);
	if (parts->destination.size >= rotation->size_limit && !parts->failed)
		end_if_full(rotation);
}

void rotation_init(struct rotation *rotation, struct parts *parts,
		   const struct traceprobe_output_options *options)
{
	*rotation = (struct rotation){ .sink.event = take_event,
				       .parts = parts,
				       .size_limit = options->rotate_size ?: UINT64_MAX,
				       .deadline_ns = UINT64_MAX,
				       .period_ns = options->rotate_time_ns };
}

void rotation_start(struct rotation *rotation)
{
	if (rotation->period_ns && rotation->period_ns <= INT64_MAX)
		rotation->deadline_ns = rotation->parts->session->origin_ns + rotation->period_ns;
	parts_begin(rotation->parts, false);
}

void rotation_advance(struct rotation *rotation, uint64_t now_ns)
{
	if (rotation->period_ns)
		pass_deadline(rotation, now_ns);
	if (rotation->parts->sink)
		settle(rotation, false);
}

void rotation_next(struct rotation *rotation)
{
	end_part(rotation);
	if (!rotation->parts->sink)
		parts_begin(rotation->parts, true);
}

void rotation_finish(struct rotation *rotation)
{
	struct parts *parts = rotation->parts;
	bool all_counted = parts->closed_events >= parts->session->events &&
			   rotation->counted.lost == parts->session->lost;

	if (!parts->sink && (all_counted || !parts_begin(parts, true)))
		return;
	settle(rotation, true);
	parts_end(parts);
}
