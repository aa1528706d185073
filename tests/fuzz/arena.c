/* The input is what a process does to the agent's shared memory. The stream must stay well formed.
 */
#include "../unit/arena.c" /* NOLINT(bugprone-suspicious-include) */
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	REQUIRE(arena_play(data, size).is_decoded);
	return 0;
}
