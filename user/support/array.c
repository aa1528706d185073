#include "support/array.h"

#include <string.h>

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t doubled = *capacity ? *capacity * 2 : 8;
	size_t grown = wanted > doubled ? wanted : doubled;
	char *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, grown, item_size);
	if (!memory)
		return false;
	memset(memory + *capacity * item_size, 0, (grown - *capacity) * item_size);
	memcpy(items, &memory, sizeof(memory));
	*capacity = grown;
	return true;
}
