/*
 * A wrapper that ends in a jump would seem to take no time. Its callee returns with the wrapper's
 * stack pointer, so the callee's exits can end the wrapper's span. For other callers they match
 * none.
 *
 * A callee that is traced itself is not followed: its span takes over at the jump.
 */
#include "sites/tail_calls.h"

/* Returns 1 if the callee's exits are now in the exits, 0 if they cannot be, or -ENOMEM. */
static int callee_follow(struct exit_finder *finder, struct function_exits *exits,
			 struct tail_callees *followed, struct range callee)
{
	struct symbol symbol = { "", callee.start, callee.size, STT_FUNC };
	struct function_exits inner;
	int result;

	for (size_t i = 0; i < followed->count; i++)
		if (followed->callees[i] == callee.start)
			return 1;
	if (followed->count == TAIL_CALLS_MAX)
		return 0;
	result = !function_exits_find(finder, &symbol, &inner);
	ARRAY_EACH(way, inner.list) {
		way->is_callees = true;
		if (result > 0 && !ARRAY_PUSH(exits->list, *way))
			result = -ENOMEM;
	}
	free(inner.list.items);
	if (result > 0)
		followed->callees[followed->count++] = callee.start;
	return result;
}

bool tail_calls_follow(struct exit_finder *finder, struct function_exits *exits,
		       function_is_traced_fn *is_traced, void *context,
		       struct tail_callees *followed)
{
	size_t kept = 0;

	*followed = (struct tail_callees){ 0 };
	for (size_t i = 0; i < exits->list.count; i++) {
		struct function_exit way = exits->list.items[i];
		int result = way.callee.size && !is_traced(context, way.callee.start)
				     ? callee_follow(finder, exits, followed, way.callee)
				     : 0;

		if (result < 0)
			return false;
		if (!result)
			exits->list.items[kept++] = way;
	}
	exits->list.count = kept;
	return true;
}
