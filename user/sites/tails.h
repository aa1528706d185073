/* Lets a function's span go on through its tail calls. */
#pragma once

#include "sites/outline.h"

typedef bool tails_is_traced_fn(void *context, uint64_t function);

/* Replaces each tail call that can be followed by the callee's own exits. False if memory ran out.
 */
bool tails_follow(struct outliner *outliner, struct outline *outline, tails_is_traced_fn *is_traced,
		  void *context);
