/* The thread that answers the agents: their hellos, their news, and their processes' ends. */
#pragma once

#include "engine/agent/target.h"

struct agent_tracker {
	struct targets targets; /* under the catalog's lock */
	int listener, wake_fd;
	ARRAY(int) callers; /* who have yet to say hello */
	pthread_t thread;
	bool is_running;
	atomic_bool is_started, is_ending;
	uint64_t audit_ns; /* when the next is due */
	bool has_told_of_texts;
	char last_warning[sizeof(((struct traceprobe_error *)0)->message)];
};

/* The switcher has its host and settings, to which this adds the invitation. It needs closing. */
int agent_tracker_open(struct agent_tracker *tracker, struct traceprobe_error *error);
/* With the catalog's lock: acts on all news so far. */
void agent_tracker_catch_up(struct agent_tracker *tracker);
/* With the catalog's lock. */
void agent_tracker_audit(struct agent_tracker *tracker);
/* Whether some family may have a member that we have yet to hear of. */
bool agent_tracker_expects(struct agent_tracker *tracker);
void agent_tracker_close(struct agent_tracker *tracker);
