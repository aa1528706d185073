/* What a named session does for each request. */
#pragma once

#include <jansson.h>

#include <traceprobe/session.h>

/* Carries out any request but "stop", and returns the reply. */
json_t *control_carry_out(struct traceprobe_session *session, const char *action,
			  const char *argument);
