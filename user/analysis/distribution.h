/*
 * Durations in bounded memory. The first few hundred are kept as they are. After that each doubling
 * is split into 64 buckets, so a bucket's middle is within 0.8% of all that fell into it.
 */
#pragma once

#include <stdint.h>

#include "analysis/arena.h"

/* A zeroed one is empty. */
struct distribution {
	uint64_t count, total, min, max;
	uint64_t *cells;     /* values, or counts by bucket */
	uint32_t low, width; /* the buckets that there are; none while the cells are values */
};

void distribution_add(struct arena *arena, struct distribution *distribution, uint64_t value);
void distribution_merge(struct arena *arena, struct distribution *into,
			const struct distribution *from);

/* The smallest value that `percent` of all are no larger than, or 0 if there is none. */
uint64_t distribution_percentile(const struct distribution *distribution, double percent);

/* How many are at most `bound`, or above it by under 1.6%. It never falls as values are added. */
uint64_t distribution_count_up_to(const struct distribution *distribution, uint64_t bound);

/* Counts by equal steps of the logarithm, from the smallest value to the largest. */
void distribution_histogram(const struct distribution *distribution, uint64_t *counts,
			    size_t steps);
