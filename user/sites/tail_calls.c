/*
 * A wrapper that ends in a jump would seem to take no time. Its callee returns with the wrapper's
 * stack pointer, so the callee's exits can end the wrapper's span. But they trap for every caller,
 * and a function that never runs would slow down a hot one. So only a callee with no other caller
 * is followed, and not if it is traced itself: its span then takes over at the jump.
 */
#include "sites/tail_calls.h"

#define MOST_CALLEES 16 /* that are looked at for one function */

static size_t jumps_count(const struct function_exits *exits, uint64_t callee)
{
	size_t count = 0;

	ARRAY_EACH(way, exits->list)
		count += way->callee.size && way->callee.start == callee;
	return count;
}

/* Returns 1 if the callee's exits have replaced the jumps to it, 0 if they cannot, or -ENOMEM. */
static int callee_follow(struct exit_finder *finder, struct function_exits *exits,
			 struct range callee)
{
	struct symbol symbol = { "", callee.start, callee.size, STT_FUNC };
	struct function_exits inner;
	int result = !function_exits_find(finder, &symbol, &inner);
	size_t kept = 0;

	if (result) {
		ARRAY_EACH(way, exits->list)
			if (way->callee.start != callee.start || !way->callee.size)
				exits->list.items[kept++] = *way;
		exits->list.count = kept;
	}
	ARRAY_EACH(way, inner.list)
		if (result > 0 && !ARRAY_PUSH(exits->list, *way))
			result = -ENOMEM;
	free(inner.list.items);
	return result;
}

bool tail_calls_follow(struct exit_finder *finder, struct references *references,
		       struct function_exits *exits, function_is_traced_fn *is_traced,
		       void *context)
{
	for (size_t i = 0, callees = 0; i < exits->list.count && callees < MOST_CALLEES;) {
		struct range callee = exits->list.items[i].callee;
		int result = 0;

		if (callee.size && !is_traced(context, callee.start)) {
			size_t jumps = jumps_count(exits, callee.start);

			callees++;
			if (jumps < UINT8_MAX &&
			    references_count(references, callee.start) <= jumps)
				result = callee_follow(finder, exits, callee);
		}
		if (result < 0)
			return false;
		i += !result;
	}
	return true;
}
