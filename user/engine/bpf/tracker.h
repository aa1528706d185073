/*
 * Keeps the targets' attachments right while they fork, run programs and load libraries. It answers
 * BPF's requests on a thread of its own, because a held thread is waiting for it.
 */
#pragma once

#include "engine/bpf/requests.h"
#include "engine/bpf/ring.h"

/* The catalog's lock is over all of it. */
struct tracker {
	struct requests requests;
	struct ring ring;
	pthread_t thread;
	int wake_fd;
	bool is_running;
	uint64_t next_tick_ns, next_warning_ns;
	uint64_t applied_ns;	   /* of a change that may have left a pool idle, or 0 */
	_Atomic uint64_t swept_ns; /* batches hold nothing older */
	uint64_t misses_counted, untracked_seen;
};

/* Whatever it returns, the tracker needs tracker_end. */
int tracker_init(struct tracker *tracker, struct engine_host *host, unsigned share,
		 struct programs *programs, struct traceprobe_error *error);
void tracker_end(struct tracker *tracker);

/* These are the engine's calls of the same names. */
int tracker_add_running(struct tracker *tracker, pid_t pid, struct traceprobe_error *error);
int tracker_add_launched(struct tracker *tracker, pid_t pid, const char *path,
			 struct traceprobe_error *error);
int tracker_start(struct tracker *tracker, struct traceprobe_error *error);
int tracker_enable(struct tracker *tracker, struct traceprobe_error *error);
void tracker_settle(struct tracker *tracker);
void tracker_stop(struct tracker *tracker);
void tracker_detach(struct tracker *tracker);
bool tracker_status(struct tracker *tracker, struct engine_status *status);
