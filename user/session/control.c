/* Changes to a session while it records. */
#include <inttypes.h>

#include "session/session.h"
#include "support/cleanup.h"
#include "support/table.h"

static struct subscriptions *selection_of(struct traceprobe_session *session)
{
	return &session_catalog(session)->selection;
}

/* Before start, a change is only noted. */
static int apply(struct traceprobe_session *session, struct traceprobe_error *error)
{
	if (session->phase == TRACEPROBE_PHASE_NEW)
		return 0;
	if (session_expect(session, TRACEPROBE_PHASE_RECORDING, error) < 0)
		return -EINVAL;
	return engines_apply(&session->engines, error);
}

static int settle(struct traceprobe_session *session, int result)
{
	engines_await_settled(&session->engines);
	return result;
}

/* Puts `filter` in the place, and frees whichever of the two is then left over. */
static int filter_replace(struct traceprobe_session *session, struct filter **place,
			  struct filter *filter, struct traceprobe_error *error)
{
	struct filter *before = *place;
	int result;

	*place = filter;
	result = apply(session, error);
	if (result < 0) {
		*place = before;
		apply(session, &(struct traceprobe_error){ 0 });
	} else if (filter && session->phase == TRACEPROBE_PHASE_RECORDING) {
		catalog_check(session_catalog(session), filter, &session->engines.host.warnings);
	}
	filter_free(result < 0 ? filter : before);
	return result;
}

static int subscribe(struct traceprobe_session *session, const char *text, uint64_t *token,
		     struct traceprobe_error *error)
{
	struct subscriptions *selection = selection_of(session);
	LOCKED(&session_catalog(session)->lock);
	struct filter *filter;
	int result;

	if (selection->list.count > SUBSCRIPTIONS_MAX)
		return error_usage(error, "a session has room for %d subscriptions: remove some",
				   SUBSCRIPTIONS_MAX);
	if (!ARRAY_PUSH(selection->list, (struct subscription){ session->last_token + 1, NULL }))
		return error_no_memory(error);
	filter = filter_parse(text, error);
	result = filter ? filter_replace(session,
					 &selection->list.items[selection->list.count - 1].filter,
					 filter, error)
			: -error->errnum;
	if (result < 0)
		selection->list.count--;
	else
		*token = ++session->last_token;
	return result;
}

int traceprobe_session_subscribe(struct traceprobe_session *session, const char *filter,
				 uint64_t *token, struct traceprobe_error *error)
{
	return subscribe(session, filter, token, ERROR_OR_SCRATCH(error));
}

static int unsubscribe(struct traceprobe_session *session, uint64_t token,
		       struct traceprobe_error *error)
{
	struct subscriptions *selection = selection_of(session);
	LOCKED(&session_catalog(session)->lock);

	for (size_t i = 1; i < selection->list.count; i++) {
		struct subscription *subscription = &selection->list.items[i];
		int result;

		if (subscription->token != token)
			continue;
		result = filter_replace(session, &subscription->filter, NULL, error);
		if (result == 0)
			memmove(subscription, subscription + 1,
				(--selection->list.count - i) * sizeof(*subscription));
		return result;
	}
	return error_system(error, ENOENT,
			    "the session has no token %" PRIu64 ": its status lists those it has",
			    token);
}

int traceprobe_session_unsubscribe(struct traceprobe_session *session, uint64_t token,
				   struct traceprobe_error *error)
{
	return settle(session, unsubscribe(session, token, ERROR_OR_SCRATCH(error)));
}

static int set_filter(struct traceprobe_session *session, const char *text,
		      struct traceprobe_error *error)
{
	struct filter *filter = filter_parse(text, error);
	LOCKED(&session_catalog(session)->lock);

	return filter ? filter_replace(session, &selection_of(session)->list.items[0].filter,
				       filter, error)
		      : -error->errnum;
}

int traceprobe_session_set_filter(struct traceprobe_session *session, const char *filter,
				  struct traceprobe_error *error)
{
	return settle(session, set_filter(session, filter, ERROR_OR_SCRATCH(error)));
}

static int set_paused(struct traceprobe_session *session, bool paused,
		      struct traceprobe_error *error)
{
	struct subscriptions *selection = selection_of(session);
	LOCKED(&session_catalog(session)->lock);
	bool before = selection->is_paused;
	int result;

	selection->is_paused = paused;
	result = apply(session, error);
	if (result < 0) {
		selection->is_paused = before;
		apply(session, &(struct traceprobe_error){ 0 });
	}
	return result;
}

int traceprobe_session_set_paused(struct traceprobe_session *session, bool paused,
				  struct traceprobe_error *error)
{
	return settle(session, set_paused(session, paused, ERROR_OR_SCRATCH(error)));
}

static int outputs_ask(struct traceprobe_session *session, enum pump_request request,
		       bool (*applies)(const struct output *), const char *otherwise,
		       struct traceprobe_error *error)
{
	struct traceprobe_output_status status = { .size = sizeof(status) };
	struct pump *pump;
	size_t asked = 0;
	int result = 0;

	if (session_expect(session, TRACEPROBE_PHASE_RECORDING, error) < 0)
		return -EINVAL;
	LL_FOREACH(session->outputs, pump) {
		if (!applies(pump->output))
			continue;
		if (!asked++)
			collector_catch_up(&session->engines.collector);
		pump_request(pump, request);
		output_status(pump->output, &status);
		if (status.error)
			result = error_system(error, status.error->errnum, "%s",
					      status.error->message);
	}
	return asked ? result : error_system(error, ENOTSUP, "%s", otherwise);
}

int traceprobe_session_rotate(struct traceprobe_session *session, struct traceprobe_error *error)
{
	return outputs_ask(
		session, PUMP_ROTATE, output_can_rotate,
		"no output of the session can rotate: record to a name with {rotation} in it",
		error);
}

int traceprobe_session_snapshot(struct traceprobe_session *session, struct traceprobe_error *error)
{
	return outputs_ask(session, PUMP_SNAPSHOT, output_can_snapshot,
			   "the session has no flight recorder: record with --flight-recorder SIZE",
			   error);
}
