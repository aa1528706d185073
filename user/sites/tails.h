/* Lets a function's span go on through its tail calls. */
#pragma once

#include "sites/outline.h"

#define TAILS_MAX_CALLEES 16

/* The callees that were followed. The unused ones are zero, so that it can be a key. */
struct tails {
	uint64_t callees[TAILS_MAX_CALLEES];
	size_t count;
};

typedef bool tails_is_traced_fn(void *context, uint64_t function);

/* Replaces each tail call that can be followed by the callee's exits. False if memory ran out. */
bool tails_follow(struct outliner *outliner, struct outline *outline, tails_is_traced_fn *is_traced,
		  void *context, struct tails *followed);
