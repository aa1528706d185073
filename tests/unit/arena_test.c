/* Whatever a process writes to the agent's shared memory, the stream stays well formed. */
#include <agent/environment.h>
#include <criterion/criterion.h>

#include "arena.h"
#include "random.h"

#define ENTRY_AT (sizeof(struct agent_chunk) + sizeof(struct agent_entry) + 32)

Test(arena, gives_each_event_once_however_often_it_is_drained)
{
	static const uint8_t drains[] = { 7, 0, 0, 0, 7, 0, 0, 1, 7, 0, 0, 1 };
	const struct arena_outcome outcome = arena_play(drains, sizeof(drains));

	cr_assert(outcome.is_decoded);
	cr_assert_eq(outcome.events, ARENA_EVENTS);
	cr_assert_eq(outcome.lost + outcome.damaged, 0);
}

Test(arena, an_entry_that_runs_past_its_chunk_is_told_of_and_costs_only_that_chunk)
{
	static const uint8_t oversize[] = { 0, ENTRY_AT + 1, 0, 0x40 };
	const struct arena_outcome outcome = arena_play(oversize, sizeof(oversize));

	cr_assert(outcome.is_decoded);
	cr_assert_eq(outcome.events, 2);
	cr_assert_eq(outcome.damaged, 1);
}

Test(arena, random_damage_never_breaks_the_stream)
{
	struct random random = { 15 };
	size_t noticed = 0;

	for (int round = 0; round < 1000; round++) {
		uint8_t script[64];
		const size_t size = random_below(&random, sizeof(script));

		for (size_t i = 0; i < size; i++)
			script[i] = (uint8_t)random_below(&random, 256);

		const struct arena_outcome outcome = arena_play(script, size);

		cr_assert(outcome.is_decoded, "round %d", round);
		noticed += outcome.damaged != 0;
	}
	cr_assert_gt(noticed, 100);
}

Test(environment, gains_each_item_once_and_keeps_the_rest)
{
	static const struct environment_item items[] = {
		{ "LIST=", "new", 3, ':' }, { "LIST=", "more", 4, ':' }, { "HAS=", "it", 2, ',' },
		{ "SET=", "a", 1, 0 },	    { "FRESH=", "x", 1, ',' },
	};
	char *const given[] = { "LISTED=1", "LIST=old", "HAS=a,it", "SET=abc", NULL };
	const char *const expected[] = { "LISTED=1", "LIST=old:new:more", "HAS=a,it", "SET=a",
					 "FRESH=x" };
	char **made = malloc(environment_size(given, items, 5) * sizeof(*made));

	environment_extend(made, given, items, 5);
	for (size_t i = 0; i < 5; i++)
		cr_assert_str_eq(made[i], expected[i]);
	cr_assert_null(made[5]);
	cr_assert_str_eq(environment_extend(made, NULL, items + 4, 1)[0], "FRESH=x");
	free(made);
}
