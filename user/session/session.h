/*
 * The inside of a session, which ties the stages together:
 *
 *	engines --sites, switches-----------+           +--> pump (thread) --> output
 *	                                    +--> spool -+--> pump (thread) --> output
 *	buffers --> collector (thread)------+           +--> pump (caller) --> listeners
 */
#pragma once

#include <traceprobe/session.h>

#include "engine/engines.h"
#include "session/listeners.h"
#include "session/mailbox.h"
#include "session/pump.h"

struct traceprobe_session {
	enum traceprobe_phase phase;
	struct account *account; /* or NULL */
	struct mailbox mailbox;
	struct spool spool;
	struct engines engines;
	struct pump *outputs;
	struct pump *listening; /* or NULL */
	struct listeners listeners;
	uint64_t last_token;

	/* What the latest status points to. */
	struct engine_status shown;
	ARRAY(const char *) shown_filters;
	ARRAY(uint64_t) shown_tokens;
};

static inline struct catalog *session_catalog(struct traceprobe_session *session)
{
	return &session->engines.host.catalog;
}

/* Fails, as wrong usage, unless the session is in that phase. */
int session_expect(const struct traceprobe_session *session, enum traceprobe_phase phase,
		   struct traceprobe_error *error);
