/* A session's engines, driven as one, with their catalog, their collector and their targets. */
#pragma once

#include "engine/choice.h"
#include "engine/collector.h"
#include "engine/launch.h"

struct engines {
	struct engine_host host;
	struct collector collector; /* has the list */
	struct engine_choice choice;
	struct traceprobe_error bpf_refusal; /* what opening it failed with */
	bool has_bpf;
	struct launch launch;
	pid_list pids;	   /* the running processes that were named */
	uint64_t check_ns; /* when to warn of patterns that match nothing; 0 once that is done */
	uint64_t sites_at_stop;
};

/* The host has its options, sources, warnings and spool. It needs engines_close in any case. */
int engines_open(struct engines *engines, const struct account *account,
		 struct traceprobe_error *error);

/* Begins to record, and lets the command run. */
int engines_start(struct engines *engines, struct traceprobe_error *error);

/*
 * Puts the catalog's selection in force. The caller holds its lock, and has changed the selection.
 * After a failure nothing has been switched.
 */
int engines_apply(struct engines *engines, struct traceprobe_error *error);
/* Without the lock: returns once the sites that were switched off cost nothing. */
void engines_await_settled(struct engines *engines);

/* With the lock. Reuses the status's list. False if memory ran out. */
bool engines_status(struct engines *engines, struct engine_status *status);

/* Switches everything off, and has the collector make its last round. */
void engines_stop(struct engines *engines);
/* After the collector has ended: frees the targets of all that is ours, in the background. */
void engines_detach(struct engines *engines);
void engines_close(struct engines *engines);
