/*
 * Has BPF visit threads, to fetch the events that wait in their batches, their untold losses and,
 * at the end, the begins that were held back.
 *
 * Reading a batch takes its process's address-space lock, which a fork of gigabytes holds for long.
 * The collector must not wait for that, so the visits have a thread of their own.
 */
#pragma once

#include <pthread.h>

#include "engine/bpf/programs.h"

struct sweeper {
	const struct programs *programs;
	uint64_t lost_seen, changes_seen;
	/* With so many, one walk over the machine's threads is likely to be quicker than one for
	 * each. */
	pid_t pids[32];
	size_t pid_count;
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t changed;
	uint64_t asked_ns, swept_ns;
	bool is_asked, is_last, has_swept_last, is_ending;
};

void sweeper_init(struct sweeper *sweeper, const struct programs *programs);

/* As an engine's `sweep`. It waits for a millisecond at most. */
bool sweeper_sweep(struct sweeper *sweeper, uint64_t time_ns, bool is_last);

void sweeper_end(struct sweeper *sweeper);
