#include "support/intern.h"

#include "support/table.h"

struct intern_entry {
	UT_hash_handle hh;
	uint64_t id;
	char bytes[]; /* the caller's record, then the key */
};

static struct intern_entry *add_entry(struct intern *table, struct traceprobe_text key)
{
	size_t size = sizeof(struct intern_entry) + table->extra + key.size;
	struct intern_entry *entry = calloc(1, size);

	if (!entry)
		return NULL;
	memcpy(entry->bytes + table->extra, key.data, key.size);
	HASH_ADD_KEYPTR(hh, table->entries, entry->bytes + table->extra, key.size, entry);
	if (!HASH_ADDED(entry)) {
		free(entry);
		return NULL;
	}
	entry->id = ++table->last_id;
	table->memory += size;
	return entry;
}

struct interned intern_get(struct intern *table, struct traceprobe_text key)
{
	struct intern_entry *entry;

	if (!key.size)
		key.data = "";
	HASH_FIND(hh, table->entries, key.data, key.size, entry);
	if (entry)
		return (struct interned){ entry->id, false, entry->bytes };
	entry = add_entry(table, key);
	return entry ? (struct interned){ entry->id, true, entry->bytes } : (struct interned){ 0 };
}

void intern_clear(struct intern *table)
{
	HASH_FREE_ALL(table->entries);
	table->memory = 0;
}
