#include "report/distribution.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "must.h"

#define MOST_VALUES 512
#define SPLIT_BITS 6
#define BUCKETS ((size_t)(64 - SPLIT_BITS + 1) << SPLIT_BITS)

static size_t bucket_of(uint64_t value)
{
	int shift = 63 - SPLIT_BITS - __builtin_clzll(value | 1 << SPLIT_BITS);

	return ((size_t)shift << SPLIT_BITS) + (value >> shift);
}

static uint64_t middle_of(const struct distribution *distribution, size_t bucket)
{
	size_t shift = MAX(bucket >> SPLIT_BITS, 1) - 1;
	uint64_t middle = ((bucket - (shift << SPLIT_BITS)) << shift) + (UINT64_C(1) << shift) / 2;

	return MIN(MAX(middle, distribution->min), distribution->max);
}

static bool is_exact(const struct distribution *distribution)
{
	return distribution->count <= MOST_VALUES;
}

static void switch_to_buckets(struct distribution *distribution)
{
	uint64_t *values = distribution->cells;

	distribution->cells = must_have(calloc(BUCKETS, sizeof(*values)));
	for (size_t i = 0; i < distribution->count; i++)
		distribution->cells[bucket_of(values[i])]++;
	free(values);
}

void distribution_add(struct distribution *distribution, uint64_t value)
{
	if (distribution->count < MOST_VALUES)
		distribution->cells =
			must_grow(distribution->cells, distribution->count, sizeof(value));
	else if (distribution->count == MOST_VALUES)
		switch_to_buckets(distribution);
	distribution->min = distribution->count++ ? MIN(distribution->min, value) : value;
	distribution->max = MAX(distribution->max, value);
	distribution->total += value;
	if (is_exact(distribution))
		distribution->cells[distribution->count - 1] = value;
	else
		distribution->cells[bucket_of(value)]++;
}

static int compare_values(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

uint64_t distribution_percentile(struct distribution *distribution, unsigned percent)
{
	uint64_t rank = howmany(distribution->count * percent, 100);
	size_t bucket = 0;

	if (!rank)
		return 0;
	if (is_exact(distribution)) {
		qsort(distribution->cells, distribution->count, sizeof(uint64_t), compare_values);
		return distribution->cells[rank - 1];
	}
	for (; distribution->cells[bucket] < rank; bucket++)
		rank -= distribution->cells[bucket];
	return middle_of(distribution, bucket);
}

static size_t step_of(const struct distribution *distribution, uint64_t value, size_t steps)
{
	double low = log1p((double)distribution->min), high = log1p((double)distribution->max);

	if (high <= low)
		return steps / 2;
	return MIN((size_t)((log1p((double)value) - low) / (high - low) * (double)steps),
		   steps - 1);
}

void distribution_histogram(const struct distribution *distribution, uint64_t *counts, size_t steps)
{
	const uint64_t *cells = distribution->cells;

	memset(counts, 0, steps * sizeof(*counts));
	if (is_exact(distribution)) {
		for (size_t i = 0; i < distribution->count; i++)
			counts[step_of(distribution, cells[i], steps)]++;
		return;
	}
	for (size_t i = bucket_of(distribution->min); i <= bucket_of(distribution->max); i++)
		counts[step_of(distribution, middle_of(distribution, i), steps)] += cells[i];
}

void distribution_free(struct distribution *distribution)
{
	free(distribution->cells);
}
