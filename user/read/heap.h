/* A binary heap of pointers, whose first item precedes all others. A zeroed one is empty. */
#pragma once

#include "support/array.h"

typedef ARRAY(void *) pointer_heap;
typedef bool heap_precedes_fn(const void *a, const void *b, const void *context);

/* False if memory ran out. */
static inline bool heap_push(pointer_heap *heap, void *item, heap_precedes_fn *precedes,
			     const void *context)
{
	size_t at = heap->count;

	if (!ARRAY_PUSH(*heap, item))
		return false;
	for (; at && precedes(item, heap->items[(at - 1) / 2], context); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = item;
	return true;
}

/* Puts `item` in the place of the first, which it may be. With NULL, removes the first. */
static inline void heap_replace(pointer_heap *heap, void *item, heap_precedes_fn *precedes,
				const void *context)
{
	void **items = heap->items;
	size_t at = 0;

	item = item ?: items[--heap->count];
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count &&
			 precedes(items[child + 1], items[child], context);
		if (!precedes(items[child], item, context))
			break;
		items[at] = items[child];
	}
	items[at] = item;
}
