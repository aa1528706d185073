/* Lets a function's span go on through its tail calls. */
#pragma once

#include "sites/function_exits.h"

#define TAIL_CALLS_MAX 16

/* The callees that were followed. The unused ones are zero, so that it can be a key. */
struct tail_callees {
	uint64_t callees[TAIL_CALLS_MAX];
	size_t count;
};

typedef bool function_is_traced_fn(void *context, uint64_t function);

/* Replaces each tail call that can be followed by the callee's exits. False if memory ran out. */
bool tail_calls_follow(struct exit_finder *finder, struct function_exits *exits,
		       function_is_traced_fn *is_traced, void *context,
		       struct tail_callees *followed);
