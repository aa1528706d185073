/* A seeded generator, so that a property test fails the same way every time. */
#pragma once

#include <stdint.h>

struct random {
	uint64_t state;
};

uint64_t random_next(struct random *random);
uint64_t random_below(struct random *random, uint64_t bound);
