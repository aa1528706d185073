#include "random.h"

/* The high halves of two steps of a 64-bit linear congruential generator. */
uint64_t random_next(struct random *random)
{
	uint64_t value = 0;

	for (int half = 0; half < 2; half++) {
		random->state = random->state * 6364136223846793005U + 1442695040888963407U;
		value = value << 32 | random->state >> 32;
	}
	return value;
}

uint64_t random_below(struct random *random, uint64_t bound)
{
	return random_next(random) % bound;
}
