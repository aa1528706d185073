#include "route/parts.h"

#include "support/cleanup.h"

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
			   account_enter(parts->place.host->account, own, parts_error(parts)));
}

bool parts_prepare(struct parts *parts)
{
	struct place *place = &parts->place;

	if (parts->failed ||
	    (place->fd < 0 && !parts_check(parts, place_claim(place, &parts->error))) ||
	    !parts_check(parts, place_clear(place, &parts->error)))
		return false;
	place_retire(place);
	parts->count++;
	parts->destination = (struct destination){ .fd = place->fd,
						   .name = place->path,
						   .gzip = parts->destination.gzip,
						   .impatient = place->host->impatient };
	return true;
}

bool parts_begin(struct parts *parts, bool follows_seam)
{
	struct trace_summary *summary = &parts->summary;
	OWN_RIGHTS(own);

	if (!parts_prepare(parts) || !enter_folder(parts, &own))
		return false;
	*summary = *parts->session;
	summary->events = summary->lost = summary->unmatched_ends = 0;
	summary->non_finite = summary->uncertain_gaps = 0;
	parts->follows_seam = follows_seam;
	parts->taken = 0;
	parts->sink = parts->format->open(&parts->destination, summary, &parts->error);
	parts->failed = !parts->sink;
	return !parts->failed;
}

void parts_flush(struct parts *parts)
{
	if (parts->sink && !parts_check(parts, parts->sink->flush(parts->sink, parts_error(parts))))
		parts_end(parts);
}

void parts_end(struct parts *parts)
{
	struct sink *sink = TAKE(parts->sink, NULL);

	if (!sink)
		return;
	parts_check(parts, sink->close(sink, parts_error(parts)));
	parts_check(parts, place_release(&parts->place, parts_error(parts)));
	parts->closed_events +=
		parts->failed ? parts->destination.saved_hits : parts->summary.events;
	seam_reset(&parts->seam);
}
