/*
 * Empties the engines' buffers into the spool, on a thread that does nothing else and so keeps up.
 *
 * Now and then it makes a round: it reads the clock, sweeps the batches that threads have not
 * handed over, and takes all that the buffers then hold. Everything from before that reading is now
 * in the stream, and a CLOCK record says so.
 */
#pragma once

#include "engine/engine.h"

struct collector {
	struct engine *_Atomic engines;
	struct spool *spool;
	int epoll_fd, wake_fd;
	pthread_t thread;
	struct record_clock clock; /* of a round that has yet to succeed; or its time is 0 */
	bool is_running;
	atomic_bool is_stopping, is_hurried;
	uint64_t moved; /* bytes since the last round */
	unsigned idle_rounds;

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t round_made;
	uint64_t round_ns; /* of the latest CLOCK; the largest once there will be no more */
};

/* Whatever it returns, the collector needs collector_end. */
int collector_init(struct collector *collector, struct spool *spool,
		   struct traceprobe_error *error);
/* Even while it runs. */
void collector_add(struct collector *collector, struct engine *engine);
int collector_start(struct collector *collector, struct traceprobe_error *error);

/* Whether the kernel keeps time by the cycle counter, so that events may be stamped with that. */
bool collector_trusts_cycles(void);

/* Returns once all that has happened so far is in the spool. */
void collector_catch_up(struct collector *collector);

/* Has it make a last round and close the spool. Does not wait. */
void collector_stop(struct collector *collector);
/* The time up to which all is in the spool. It is the largest once the collector is done. */
uint64_t collector_progress(struct collector *collector);
/* The hits that the engines have dropped. */
uint64_t collector_lost(const struct collector *collector);
void collector_end(struct collector *collector);
