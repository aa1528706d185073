/*
 * Memory that is freed all at once, and that remembers having run out. So whoever gets NULL just
 * leaves its work undone, and the failure is reported once, at the end. A zeroed arena is empty.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct arena {
	struct arena_block *blocks;
	bool exhausted;
};

/* Zeroed. */
void *arena_alloc(struct arena *arena, size_t size);
/* As realloc and free. */
void *arena_resize(struct arena *arena, void *memory, size_t size);
void arena_release(struct arena *arena, void *memory);
void arena_free(struct arena *arena);

/* Doubles an ARRAY's room. `items` is the pointer's address. */
bool arena_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size);

/* ARRAY_PUSH for an array in the arena. */
#define ARENA_PUSH(arena, array, ...) \
	(((array).count < (array).capacity || arena_grow(arena, &(array).items, &(array).capacity, \
							 sizeof(__typeof__((array).items[0])))) && \
	 ((array).items[(array).count++] = (__VA_ARGS__), true))
