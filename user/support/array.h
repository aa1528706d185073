/* Growable arrays whose allocation failures are reported. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type) \
	struct { \
		type *items; \
		size_t count, capacity; \
	}

/* Makes room for `wanted` items, and zeroes the new ones. `items` is the pointer's address. */
bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define ARRAY_RESERVE(array, wanted) \
	((wanted) <= (array).capacity || \
	 array_grow(&(array).items, &(array).capacity, wanted, sizeof((array).items[0])))

/* Appends a value or a compound literal. False if memory ran out. */
#define ARRAY_PUSH(array, ...) \
	(ARRAY_RESERVE(array, (array).count + 1) && \
	 ((array).items[(array).count++] = (__VA_ARGS__), true))

#define ARRAY_EACH(item, array) \
	for (__auto_type item = (array).items; (item) && (item) < (array).items + (array).count; \
	     (item)++)

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof((fixed)[0]))
