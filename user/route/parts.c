#include "route/parts.h"

#include "support/cleanup.h"

/* Enough for the header and the trailer of any format. */
#define SPARE_SIZE 16384
#define RECONNECT_PATIENCE_NS (5 * NS_PER_S)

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

static bool reconnect(struct parts *parts)
{
	struct endpoint *endpoint = &parts->endpoint;
	enum backoff_verdict verdict;

	while ((verdict = backoff_wait(&parts->backoff, endpoint->host->urgency,
				       RECONNECT_PATIENCE_NS)) == BACKOFF_TRY) {
		if (endpoint_claim(endpoint, &parts->error) == 0) {
			warnings_add(&endpoint->host->warnings,
				     "connected to %s, where a new trace starts", endpoint->path);
			return true;
		}
		backoff_fail(&parts->backoff, 0);
	}
	parts->failed = verdict == BACKOFF_GIVE_UP;
	return false;
}

static bool claim(struct parts *parts)
{
	if (parts->endpoint.fd >= 0 || parts->endpoint.http)
		return true;
	return parts->reconnects
		       ? reconnect(parts)
		       : parts_check(parts, endpoint_claim(&parts->endpoint, &parts->error));
}

bool parts_prepare(struct parts *parts)
{
	struct endpoint *endpoint = &parts->endpoint;

	if (parts->failed || !claim(parts) ||
	    !parts_check(parts, endpoint_clear(endpoint, &parts->error)))
		return false;
	endpoint_retire(endpoint);
	parts->count++;
	parts->destination = (struct destination){ .fd = endpoint->fd,
						   .name = endpoint->path,
						   .service = parts->destination.service,
						   .http = endpoint->http,
						   .ends_at_hangup = parts->reconnects,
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
	summary->lost = TAKE(parts->untold_lost, 0);
	summary->events = summary->unmatched_ends = 0;
	summary->non_finite = summary->uncertain_gaps = 0;
	parts->starts_midway = starts_midway;
	parts->taken = 0;
	parts->sink = parts->format->open(&parts->destination, summary, &parts->error);
	parts->failed = !parts->sink;
	return !parts->failed;
}

static struct hit_counts counts_of_part(const struct parts *parts)
{
	const struct destination *destination = &parts->destination;
	uint64_t due = parts->summary.events - destination->left_out_hits;
	uint64_t saved = parts->failed ? destination->saved_hits : due - destination->dropped_hits;

	return (struct hit_counts){ saved, due - saved };
}

/* A reader that stalled was given up because we could wait no longer. */
static void expect_reconnect(struct parts *parts, uint64_t lost)
{
	if (!parts->reconnects || !parts->failed || parts->error.errnum == ETIMEDOUT)
		return;
	warnings_add(&parts->endpoint.host->warnings, "%s; connecting again", parts->error.message);
	parts->failed = false;
	parts->untold_lost += lost;
	if (parts->destination.saved_hits)
		parts->backoff = (struct backoff){ 0 };
	backoff_fail(&parts->backoff, 0);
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

struct hit_counts parts_counts(const struct parts *parts)
{
	struct hit_counts open = parts->sink ? counts_of_part(parts) : (struct hit_counts){ 0 };

	return (struct hit_counts){ parts->closed.saved + open.saved,
				    parts->closed.lost + open.lost };
}

void parts_drop(struct parts *parts, const struct traceprobe_event *event)
{
	parts->closed_events += event->hits;
	parts->closed.lost += event->hits;
	parts->untold_lost += event->hits;
}

void parts_end(struct parts *parts)
{
	struct sink *sink = TAKE(parts->sink, NULL);
	struct hit_counts counts;

	if (!sink)
		return;
	parts_check(parts, sink->close(sink, parts_error(parts)));
	parts_check(parts, endpoint_release(&parts->endpoint, parts_error(parts)));
	counts = counts_of_part(parts);
	parts->closed_events += parts->summary.events;
	parts->closed.saved += counts.saved;
	parts->closed.lost += counts.lost;
	parts->left_out += parts->destination.left_out_hits;
	flow_repair_reset(&parts->flows);
	expect_reconnect(parts, counts.lost);
}

void parts_hang_up(struct parts *parts)
{
	parts_check(parts, destination_fail(&parts->destination, EPIPE, parts_error(parts)));
	parts_end(parts);
}
