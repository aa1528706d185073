#include "analysis/distribution.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MOST_VALUES 512
#define SPLIT_BITS 6
#define DOUBLING ((size_t)1 << SPLIT_BITS)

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

struct cell {
	uint64_t value, count;
};

static size_t cell_count(const struct distribution *distribution)
{
	return distribution->width ?: distribution->count;
}

static struct cell cell_at(const struct distribution *distribution, size_t i)
{
	if (!distribution->width)
		return (struct cell){ distribution->cells[i], 1 };
	return (struct cell){ middle_of(distribution, distribution->low + i),
			      distribution->cells[i] };
}

/* Makes buckets for all from the smallest value to the largest. */
static bool widen(struct arena *arena, struct distribution *distribution)
{
	size_t low = bucket_of(distribution->min) / DOUBLING * DOUBLING;
	size_t width = roundup(bucket_of(distribution->max) + 1, DOUBLING) - low;
	uint64_t *old = distribution->cells, *cells = arena_alloc(arena, width * sizeof(*cells));

	if (!cells)
		return false;
	for (size_t i = 0; i < cell_count(distribution); i++)
		if (distribution->width)
			cells[distribution->low + i - low] = old[i];
		else
			cells[bucket_of(old[i]) - low]++;
	arena_release(arena, old);
	distribution->cells = cells;
	distribution->low = (uint32_t)low;
	distribution->width = (uint32_t)width;
	return true;
}

__attribute__((noinline)) static void
add_rarely(struct arena *arena, struct distribution *distribution, struct cell cell)
{
	uint64_t *cells = distribution->cells, count = distribution->count;

	if (distribution->width || count == MOST_VALUES || cell.count > 1) {
		if (!widen(arena, distribution))
			return;
		distribution->cells[bucket_of(cell.value) - distribution->low] += cell.count;
	} else {
		if (powerof2(count) &&
		    !(cells = arena_resize(arena, cells, MAX(count * 2, 1) * sizeof(*cells))))
			return;
		distribution->cells = cells;
		cells[count] = cell.value;
	}
	distribution->count += cell.count;
}

static inline void add_cell(struct arena *arena, struct distribution *distribution,
			    struct cell cell)
{
	size_t at = bucket_of(cell.value) - distribution->low;

	if (at < distribution->width) {
		distribution->cells[at] += cell.count;
		distribution->count += cell.count;
	} else {
		add_rarely(arena, distribution, cell);
	}
}

void distribution_add(struct arena *arena, struct distribution *distribution, uint64_t value)
{
	distribution->min = distribution->count ? MIN(distribution->min, value) : value;
	distribution->max = MAX(distribution->max, value);
	distribution->total += value;
	add_cell(arena, distribution, (struct cell){ value, 1 });
}

void distribution_merge(struct arena *arena, struct distribution *into,
			const struct distribution *from)
{
	if (!from->count)
		return;
	into->min = into->count ? MIN(into->min, from->min) : from->min;
	into->max = MAX(into->max, from->max);
	into->total += from->total;
	for (size_t i = 0; i < cell_count(from); i++)
		if (!from->width || from->cells[i])
			add_cell(arena, into, cell_at(from, i));
}

static int compare_values(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

uint64_t distribution_percentile(const struct distribution *distribution, double percent)
{
	/* In integers, so that 99.9% of 1,000 is 999. */
	const uint64_t whole = 100000000, part = (uint64_t)llround(percent * 1e6);
	uint64_t rank = (uint64_t)howmany((unsigned __int128)distribution->count * part, whole);
	size_t i = 0;

	if (!rank)
		return 0;
	if (!distribution->width) {
		qsort(distribution->cells, distribution->count, sizeof(uint64_t), compare_values);
		return distribution->cells[rank - 1];
	}
	for (; distribution->cells[i] < rank; i++)
		rank -= distribution->cells[i];
	return cell_at(distribution, i).value;
}

uint64_t distribution_count_up_to(const struct distribution *distribution, uint64_t bound)
{
	uint64_t count = 0;

	for (size_t i = 0; i < cell_count(distribution); i++) {
		struct cell cell = cell_at(distribution, i);

		count += bucket_of(cell.value) <= bucket_of(bound) ? cell.count : 0;
	}
	return count;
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
	memset(counts, 0, steps * sizeof(*counts));
	for (size_t i = 0; i < cell_count(distribution); i++) {
		struct cell cell = cell_at(distribution, i);

		counts[step_of(distribution, cell.value, steps)] += cell.count;
	}
}
