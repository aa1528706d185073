/* What a session and its outputs say of themselves. */
#include <sys/param.h>

#include "session/session.h"
#include "support/cleanup.h"
#include "support/options.h"
#include "support/table.h"

/* Every pump counts the same stream, so the one that is furthest has the session's counts. */
static void counts_raise(struct traceprobe_session_status *status, struct pump *pump)
{
	LOCKED(&pump->lock);

	if (pump->events + pump->lost <= status->events + status->lost)
		return;
	status->events = pump->events;
	status->lost = pump->lost;
}

static bool engines_show(struct traceprobe_session *session,
			 struct traceprobe_session_status *status)
{
	const struct subscriptions *selection = &session_catalog(session)->selection;
	LOCKED(&session_catalog(session)->lock);

	session->shown_filters.count = session->shown_tokens.count = 0;
	if (!engines_status(&session->engines, &session->shown))
		return false;
	ARRAY_EACH(subscription, selection->list)
		if (!ARRAY_PUSH(session->shown_filters, filter_text(subscription->filter)) ||
		    !ARRAY_PUSH(session->shown_tokens, subscription->token))
			return false;
	status->paused = selection->is_paused;
	status->sites = session->shown.sites;
	status->slow_detach = session->shown.is_slow_to_detach;
	status->pids = session->shown.pids.items;
	status->pid_count = session->shown.pids.count;
	status->filters = session->shown_filters.items;
	status->tokens = session->shown_tokens.items;
	status->filter_count = session->shown_tokens.count;
	return true;
}

int traceprobe_session_get_status(struct traceprobe_session *session,
				  struct traceprobe_session_status *status)
{
	struct traceprobe_session_status ours = {
		.phase = session->phase,
		.command_pid = session->engines.launch.pid,
		.backlog = spool_backlog(&session->spool),
	};
	struct pump *pump;

	if (!engines_show(session, &ours))
		return -ENOMEM;
	if (session->listening)
		counts_raise(&ours, session->listening);
	LL_FOREACH(session->outputs, pump) {
		counts_raise(&ours, pump);
		ours.output_count++;
	}
	if (session->phase == TRACEPROBE_PHASE_RECORDING)
		ours.lost = MAX(ours.lost, collector_lost(&session->engines.collector));
	return options_export(status, &ours, sizeof(ours));
}

int traceprobe_session_get_output_status(struct traceprobe_session *session, size_t index,
					 struct traceprobe_output_status *status)
{
	struct traceprobe_output_status ours = { .size = sizeof(ours) };
	struct traceprobe_session_status whole = { 0 };
	struct pump *pump = session->outputs, *other;

	while (pump && index--)
		pump = pump->next;
	if (!pump)
		return -ENOENT;
	output_status(pump->output, &ours);
	/* One that was cut off from the stream has lost all that the others went on to see. */
	if (pump_is_done(pump) && pump->failure.errnum) {
		LL_FOREACH(session->outputs, other)
			counts_raise(&whole, other);
		ours.lost += whole.events - pump->events + whole.lost - pump->lost;
		ours.error = ours.error ? ours.error : &pump->failure;
	}
	return options_export(status, &ours, sizeof(ours));
}
