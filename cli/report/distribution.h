/*
 * Durations in bounded memory. The first few hundred are kept as they are. After that each doubling
 * is split into 64 buckets, so a bucket's middle is within 0.8% of all that fell into it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct distribution {
	uint64_t count, total, min, max;
	uint64_t *cells; /* values, or counts by bucket */
};

void distribution_add(struct distribution *distribution, uint64_t value);

/* The smallest value that `percent` of all are no larger than, or 0 if there is none. */
uint64_t distribution_percentile(struct distribution *distribution, unsigned percent);

/* Counts by equal steps of the logarithm, from the smallest value to the largest. */
void distribution_histogram(const struct distribution *distribution, uint64_t *counts,
			    size_t steps);

void distribution_free(struct distribution *distribution);
