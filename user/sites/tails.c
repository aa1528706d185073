/*
 * A wrapper that ends in a jump would seem to take no time. Its callee returns with the wrapper's
 * stack pointer, so the callee's exits can end the wrapper's span. For other callers they match
 * none.
 *
 * A callee that is traced itself is not followed: its span takes over at the jump.
 */
#include "sites/tails.h"

/* Returns 1 if the callee's exits are now in the outline, 0 if they cannot be, or -ENOMEM. */
static int callee_follow(struct outliner *outliner, struct outline *outline, struct tails *followed,
			 struct range callee)
{
	struct symbol symbol = { "", callee.start, callee.size, STT_FUNC };
	struct outline inner;
	int result;

	for (size_t i = 0; i < followed->count; i++)
		if (followed->callees[i] == callee.start)
			return 1;
	if (followed->count == TAILS_MAX_CALLEES)
		return 0;
	result = !outline_find(outliner, &symbol, &inner);
	ARRAY_EACH(way, inner.exits) {
		way->is_callees = true;
		if (result > 0 && !ARRAY_PUSH(outline->exits, *way))
			result = -ENOMEM;
	}
	free(inner.exits.items);
	if (result > 0)
		followed->callees[followed->count++] = callee.start;
	return result;
}

bool tails_follow(struct outliner *outliner, struct outline *outline, tails_is_traced_fn *is_traced,
		  void *context, struct tails *followed)
{
	size_t kept = 0;

	*followed = (struct tails){ 0 };
	for (size_t i = 0; i < outline->exits.count; i++) {
		struct outline_exit way = outline->exits.items[i];
		int result = way.callee.size && !is_traced(context, way.callee.start)
				     ? callee_follow(outliner, outline, followed, way.callee)
				     : 0;

		if (result < 0)
			return false;
		if (!result)
			outline->exits.items[kept++] = way;
	}
	outline->exits.count = kept;
	return true;
}
