/*
 * For whom a thread waited. The thread that woke it may only have passed a lock on, having waited
 * for it too. So the chain goes back from waker to waker, to one that was not waiting for another.
 */
#pragma once

#include "analysis/causes.h"

struct waker {
	struct waker *next; /* who woke this one; NULL for the one that was really busy */
	struct thread_name thread;
	const struct stack *stack; /* at the wake-up, or NULL */
	/* The part of the wait that is this thread's own doing, and what it did then. */
	uint64_t duration_ns;
	struct causes causes;
};

/* Gives each of the periods' waits its `chain`, after causes_find. */
void wakers_follow(struct tally *tally, struct periods *explained);
