#include "route/parts.h"

#include "support/cleanup.h"

/* Enough for the header and the trailer of any format. */
#define SPARE_SIZE 16384

struct traceprobe_error *parts_error(struct parts *parts)
{
	return parts->failed ? NULL : &parts->error;
}

bool parts_check(struct parts *parts, int result)
{
	parts->failed |= result < 0;
	return result >= 0;
}

/* A format that is a folder makes files of its own, which must be the user's. */
static bool enter_folder(struct parts *parts, struct own_rights *own)
{
	return !parts->format->is_folder ||
	       parts_check(parts,
			   account_enter(parts->endpoint.host->account, own, parts_error(parts)));
}

bool parts_prepare(struct parts *parts)
{
	struct endpoint *endpoint = &parts->endpoint;

	if (parts->failed ||
	    (endpoint->fd < 0 && !parts_check(parts, endpoint_claim(endpoint, &parts->error))) ||
	    !parts_check(parts, endpoint_clear(endpoint, &parts->error)))
		return false;
	endpoint_retire(endpoint);
	parts->count++;
	parts->destination = (struct destination){ .fd = endpoint->fd,
						   .name = endpoint->path,
						   .gzip = parts->destination.gzip,
						   .urgency = endpoint->host->urgency };
	return true;
}

bool parts_begin(struct parts *parts, bool starts_midway)
{
	struct trace_summary *summary = &parts->summary;
	OWN_RIGHTS(own);

	if (!parts_prepare(parts) || !enter_folder(parts, &own))
		return false;
	*summary = *parts->session;
	summary->events = summary->lost = summary->unmatched_ends = 0;
	summary->non_finite = summary->uncertain_gaps = 0;
	parts->starts_midway = starts_midway;
	parts->taken = 0;
	parts->sink = parts->format->open(&parts->destination, summary, &parts->error);
	parts->failed = !parts->sink;
	return !parts->failed;
}

void parts_flush(struct parts *parts)
{
	if (parts->sink &&
	    !parts_check(parts, parts->sink->flush(parts->sink, parts_error(parts))) &&
	    !parts->endpoint.is_stored)
		parts_end(parts);
}

void parts_end_for_next(struct parts *parts)
{
	if (parts->failed)
		return;
	parts_flush(parts);
	if (!parts->failed && endpoint_reserve(&parts->endpoint, SPARE_SIZE))
		parts_end(parts);
}

uint64_t parts_saved(const struct parts *parts)
{
	if (!parts->sink)
		return parts->closed_events;
	return parts->closed_events +
	       (parts->failed ? parts->destination.saved_hits : parts->summary.events);
}

void parts_end(struct parts *parts)
{
	struct sink *sink = TAKE(parts->sink, NULL);

	if (!sink)
		return;
	parts_check(parts, sink->close(sink, parts_error(parts)));
	parts_check(parts, endpoint_release(&parts->endpoint, parts_error(parts)));
	parts->closed_events +=
		parts->failed ? parts->destination.saved_hits : parts->summary.events;
	flow_repair_reset(&parts->flows);
}
