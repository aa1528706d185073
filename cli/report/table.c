#include "report/table.h"

#include "must.h"

#define uthash_malloc(size) must_have(malloc(size))
#include <uthash.h>

struct table_slot {
	UT_hash_handle hh;
	uint32_t number;
	max_align_t record[]; /* and then the key */
};

void *table_get(struct table *table, struct traceprobe_text key, size_t record_size,
		uint32_t *number)
{
	struct table_slot *slot;

	HASH_FIND(hh, table->slots, key.data, key.size, slot);
	if (!slot) {
		const void *copy;

		slot = must_have(calloc(1, sizeof(*slot) + record_size + key.size));
		copy = memcpy((char *)slot->record + record_size, key.data, key.size);
		HASH_ADD_KEYPTR(hh, table->slots, copy, key.size, slot);
		table->records = must_grow(table->records, table->count, sizeof(void *));
		slot->number = table->count++;
		table->records[slot->number] = slot->record;
	}
	if (number)
		*number = slot->number;
	return slot->record;
}

void **table_sorted(const struct table *table, int (*compare)(const void *, const void *, void *),
		    void *context)
{
	void **sorted = must_have(calloc((size_t)table->count + 1, sizeof(void *)));

	for (size_t i = 0; i < table->count; i++)
		sorted[i] = table->records[i];
	qsort_r(sorted, table->count, sizeof(void *), compare, context);
	return sorted;
}

void table_free(struct table *table, void (*release)(void *record))
{
	HASH_CLEAR(hh, table->slots);
	for (size_t i = 0; i < table->count; i++) {
		if (release)
			release(table->records[i]);
		free((char *)table->records[i] - offsetof(struct table_slot, record));
	}
	free(table->records);
}
