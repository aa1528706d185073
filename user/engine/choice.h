/* Which engines a session gets, and what it is told when one cannot be had. */
#pragma once

#include "engine/engine.h"

struct engine_choice {
	bool has_agent, has_bpf;
	const char *bpf_obstacle; /* or NULL */
};

/* `bpf_obstacle` is one that only opening BPF has shown, or NULL. */
int engines_choose(struct engine_choice *choice, const struct traceprobe_session_options *options,
		   const char *bpf_obstacle, struct traceprobe_error *error);

/* Fails if the selection asks for what only an engine that we lack could record. */
int choice_check_selection(const struct engine_choice *choice, const struct catalog *catalog,
			   struct traceprobe_error *error);
