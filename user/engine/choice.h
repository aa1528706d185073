/* Which engines a session gets, and what it is told when one cannot be had. */
#pragma once

#include "engine/engine.h"

struct engine_choice {
	bool has_agent;
	bool needs_bpf;		  /* whatever is selected */
	const char *bpf_obstacle; /* or NULL */
};

/* `bpf_obstacle` is one that only opening BPF has shown, or NULL. */
int engines_choose(struct engine_choice *choice, const struct traceprobe_session_options *options,
		   const char *bpf_obstacle, struct traceprobe_error *error);

/*
 * Whether a session that has the agent should load BPF too, which is slow: 1 if the selection may
 * be asking for more than our own sites. Fails if it surely is, and BPF cannot be had.
 */
int choice_wants_bpf(const struct engine_choice *choice, const struct catalog *catalog,
		     struct traceprobe_error *error);
