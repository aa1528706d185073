/* Lets a function's span go on through a tail call to a function that nothing else calls. */
#pragma once

#include "sites/function_exits.h"
#include "sites/references.h"

typedef bool function_is_traced_fn(void *context, uint64_t function);

/* Replaces each such call by the callee's exits. False if memory ran out. */
bool tail_calls_follow(struct exit_finder *finder, struct references *references,
		       struct function_exits *exits, function_is_traced_fn *is_traced,
		       void *context);
