/*
 * Keeps the targets' attachments right while they fork, run programs and load libraries. It answers
 * BPF's requests on a thread of its own, because a thread at a gate is waiting for it.
 */
#pragma once

#include "attach/target.h"
#include "collect/collector.h"
#include "collect/ring.h"
#include "context/context.h"

struct tracker {
	pthread_mutex_t lock; /* over all below; taken before the spool's */
	struct targets targets;
	struct context context;
	struct ring requests;
	struct collector *collector; /* to stop when the last target has gone */
	pthread_t thread;
	int wake_fd;
	bool is_running;
	uint64_t check_ns; /* when to warn of patterns that match nothing; 0 once that is done */
	uint64_t last_gate_ns;
	uint64_t applied_ns; /* of a change that may have left a pool idle, or 0 */
	size_t sites_at_stop;
	uint64_t drops_seen, untracked_seen;
	char last_warning[sizeof(((struct traceprobe_error *)0)->message)];
};

static inline struct programs *programs_of(const struct tracker *tracker)
{
	return tracker->targets.attacher.programs;
}

static inline struct catalog *catalog_of(struct tracker *tracker)
{
	return &tracker->targets.attacher.catalog;
}

/* Whatever it returns, the tracker needs tracker_end. */
int tracker_init(struct tracker *tracker, struct programs *programs, struct spool *spool,
		 struct warnings warnings, bool follow, struct traceprobe_error *error);

/* Before start: a running process, and any descendants to follow; or one about to run `path`. */
int tracker_add_running(struct tracker *tracker, pid_t pid, struct traceprobe_error *error);
int tracker_add_launched(struct tracker *tracker, pid_t pid, const char *path,
			 struct traceprobe_error *error);

/* Patterns that match nothing are warned of once the targets have had `loading_ns` to load. */
int tracker_start(struct tracker *tracker, struct collector *collector, uint64_t loading_ns,
		  struct traceprobe_error *error);

/*
 * Puts the catalog's selection in force. The caller holds the lock, and has changed the selection.
 * After a failure nothing has been switched.
 */
int tracker_apply(struct tracker *tracker, struct traceprobe_error *error);

/* Switches everything off, and has the collector make its last round. */
void tracker_stop(struct tracker *tracker);

/* After the collector has ended: removes every probe, in the background. */
void tracker_detach(struct tracker *tracker);
void tracker_end(struct tracker *tracker);
