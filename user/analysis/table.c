#include "analysis/table.h"

#include <xxhash.h>

/* With --by, every span is looked up, and uthash's own function would take most of that time. */
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#define uthash_malloc(size) arena_alloc(arena, size)
#define uthash_free(memory, size) arena_release(arena, memory)
#include "support/table.h"

struct table_slot {
	UT_hash_handle hh;
	max_align_t record[]; /* and then the key */
};

void *table_find(const struct table *table, struct traceprobe_text key)
{
	struct table_slot *slot;

	HASH_FIND(hh, table->slots, key.data, key.size, slot);
	return slot ? slot->record : NULL;
}

void *table_get(struct arena *arena, struct table *table, struct traceprobe_text key,
		size_t record_size)
{
	void *record = table_find(table, key);
	struct table_slot *slot;
	const void *copy;

	if (record || !(slot = arena_alloc(arena, sizeof(*slot) + record_size + key.size)))
		return record;
	copy = memcpy((char *)slot->record + record_size, key.data, key.size);
	if (!ARENA_PUSH(arena, *table, slot->record))
		return NULL;
	HASH_ADD_KEYPTR(hh, table->slots, copy, key.size, slot);
	table->key_bytes += key.size;
	return slot->record;
}

void table_sort(struct table *table, int (*compare)(const void *, const void *, void *),
		void *context)
{
	if (table->count)
		qsort_r(table->items, table->count, sizeof(void *), compare, context);
}
