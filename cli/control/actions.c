#include "control/actions.h"

#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "control/protocol.h"
#include "must.h"
#include "option.h"
#include "quote.h"

static json_t *describe_output(struct traceprobe_session *session, size_t index)
{
	struct traceprobe_output_status status = { .size = sizeof(status) };

	traceprobe_session_get_output_status(session, index, &status);
	return json_pack("{sosssIsIsIso?}", "path", quote_for_json(status.path), "format",
			 status.format, "parts", (json_int_t)status.parts, "events",
			 (json_int_t)status.events, "lost", (json_int_t)status.lost, "error",
			 status.error ? quote_for_json(status.error->message) : NULL);
}

static const char *state_of(const struct traceprobe_session_status *status)
{
	if (status->phase != TRACEPROBE_PHASE_RECORDING)
		return "finishing";
	return status->paused ? "paused" : "recording";
}

static json_t *describe_session(struct traceprobe_session *session)
{
	struct traceprobe_session_status status = { .size = sizeof(status) };
	json_t *subscriptions = json_array(), *pids = json_array(), *outputs = json_array(),
	       *result;

	traceprobe_session_get_status(session, &status);
	for (size_t i = 1; i < status.filter_count; i++)
		json_array_append_new(subscriptions,
				      json_pack("{sIso}", "token", (json_int_t)status.tokens[i],
						"filter", quote_for_json(status.filters[i])));
	for (size_t i = 0; i < status.pid_count; i++)
		json_array_append_new(pids, json_integer(status.pids[i]));
	result = must_have(json_pack("{sssosososIsIsIso}", "state", state_of(&status), "filter",
				     quote_for_json(status.filter_count ? status.filters[0] : "*"),
				     "subscriptions", subscriptions, "pids", pids, "sites",
				     (json_int_t)status.sites, "events", (json_int_t)status.events,
				     "lost", (json_int_t)status.lost, "outputs", outputs));
	/* These calls end the life of the pointers in `status`, so they come last. */
	for (size_t i = 0; i < status.output_count; i++)
		json_array_append_new(outputs, describe_output(session, i));
	return result;
}

static json_t *refusal(const struct traceprobe_error *error)
{
	return control_reply(error->fault == TRACEPROBE_FAULT_USAGE ? EXIT_USAGE : EXIT_FAILURE,
			     error->message, NULL);
}

static json_t *outcome(int result, const struct traceprobe_error *error)
{
	return result < 0 ? refusal(error) : control_reply(EXIT_SUCCESS, NULL, NULL);
}

static json_t *add(struct traceprobe_session *session, const char *filter)
{
	struct traceprobe_error error;
	uint64_t token;

	if (traceprobe_session_subscribe(session, filter, &token, &error) < 0)
		return refusal(&error);
	return control_reply(EXIT_SUCCESS, NULL, json_integer((json_int_t)token));
}

static json_t *take_back(struct traceprobe_session *session, const char *text)
{
	struct traceprobe_error error = { .fault = TRACEPROBE_FAULT_SYSTEM };
	uint64_t token;

	if (option_parse_count(text, &token))
		return outcome(traceprobe_session_unsubscribe(session, token, &error), &error);
	snprintf(error.message, sizeof(error.message),
		 "unknown token \"%.200s\": give the number that \"add\" printed", text);
	return refusal(&error);
}

json_t *control_carry_out(struct traceprobe_session *session, const char *action,
			  const char *argument)
{
	struct traceprobe_error error;

	if (!strcmp(action, "status"))
		return control_reply(EXIT_SUCCESS, NULL, describe_session(session));
	if (!strcmp(action, "add"))
		return add(session, argument);
	if (!strcmp(action, "remove"))
		return take_back(session, argument);
	if (!strcmp(action, "set"))
		return outcome(traceprobe_session_set_filter(session, argument, &error), &error);
	if (!strcmp(action, "pause") || !strcmp(action, "resume"))
		return outcome(
			traceprobe_session_set_paused(session, !strcmp(action, "pause"), &error),
			&error);
	if (!strcmp(action, "rotate"))
		return outcome(traceprobe_session_rotate(session, &error), &error);
	if (!strcmp(action, "snapshot"))
		return outcome(traceprobe_session_snapshot(session, &error), &error);
	return control_reply(
		EXIT_USAGE, "the session does not know this request: use its version of traceprobe",
		NULL);
}
