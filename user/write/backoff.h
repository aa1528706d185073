/* When to try a receiver again: after exponentially longer pauses, with jitter. Begins zeroed. */
#pragma once

#include <stdint.h>

#include "collect/urgency.h"

struct backoff {
	uint64_t pause_ns; /* 0 while all is well */
	uint64_t next_ns;
	uint64_t give_up_ns; /* set by the first wait for which the recording is over */
};

enum backoff_verdict {
	BACKOFF_TRY,
	BACKOFF_SKIP,	 /* the backlog is full: do not wait, and drop what comes */
	BACKOFF_GIVE_UP, /* the recording is over, and `patience_ns` has not been enough */
};

/* A try has failed. `asked_ns` is how long the receiver wants to be left alone, or 0. */
void backoff_fail(struct backoff *backoff, uint64_t asked_ns);

/* Waits for the next try. With no `urgency`, nothing is recording. */
enum backoff_verdict backoff_wait(struct backoff *backoff, const _Atomic enum urgency *urgency,
				  uint64_t patience_ns);
