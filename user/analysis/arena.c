#include "analysis/arena.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

struct arena_block {
	struct arena_block *prev, *next;
	max_align_t memory[];
};

static struct arena_block *unlink_block(struct arena *arena, void *memory)
{
	struct arena_block *block = memory ? (struct arena_block *)memory - 1 : NULL;

	if (block)
		DL_DELETE(arena->blocks, block);
	return block;
}

void *arena_resize(struct arena *arena, void *memory, size_t size)
{
	struct arena_block *old = unlink_block(arena, memory);
	struct arena_block *block = realloc(old, sizeof(*block) + size), *kept = block ?: old;

	if (kept)
		DL_PREPEND(arena->blocks, kept);
	arena->exhausted |= !block;
	return block ? block->memory : NULL;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	void *memory = arena_resize(arena, NULL, size);

	return memory ? memset(memory, 0, size) : NULL;
}

void arena_release(struct arena *arena, void *memory)
{
	free(unlink_block(arena, memory));
}

void arena_free(struct arena *arena)
{
	struct arena_block *block, *next;

	DL_FOREACH_SAFE(arena->blocks, block, next)
		free(block);
	arena->blocks = NULL;
}

bool arena_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size)
{
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = arena_resize(arena, memory, (*capacity * 2 + 1) * item_size);
	if (!memory)
		return false;
	memcpy(items, &memory, sizeof(memory));
	*capacity = *capacity * 2 + 1;
	return true;
}
