/*
 * The inside of a session, which ties the stages together:
 *
 *	tracker (thread) --sites, switches--+           +--> pump (thread) --> output
 *	                                    +--> spool -+--> pump (thread) --> output
 *	BPF --> rings --> collector (thread)+           +--> pump (caller) --> listeners
 */
#pragma once

#include <traceprobe/session.h>

#include "attach/launch.h"
#include "attach/tracker.h"
#include "collect/collector.h"
#include "session/listeners.h"
#include "session/mailbox.h"
#include "session/pump.h"
#include "sites/sources.h"

struct traceprobe_session {
	enum traceprobe_phase phase;
	struct control_settings settings;
	struct account *account; /* or NULL */
	struct site_sources *sources;
	struct launch launch;
	ARRAY(pid_t) pids;
	struct mailbox mailbox;
	struct programs programs;
	struct spool spool;
	struct collector collector;
	struct tracker tracker;
	bool has_stages; /* the collector and the tracker need ending */
	struct pump *outputs;
	struct pump *listening; /* or NULL */
	struct listeners listeners;
	uint64_t last_token;

	/* What the latest status points to. */
	ARRAY(pid_t) shown_pids;
	ARRAY(const char *) shown_filters;
	ARRAY(uint64_t) shown_tokens;
};

static inline struct catalog *session_catalog(struct traceprobe_session *session)
{
	return &session->tracker.targets.attacher.catalog;
}

/* Fails, as wrong usage, unless the session is in that phase. */
int session_expect(const struct traceprobe_session *session, enum traceprobe_phase phase,
		   struct traceprobe_error *error);
