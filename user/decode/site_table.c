#include "decode/site_table.h"

#include <errno.h>

#include "decode/span_ids.h"
#include "sites/shape.h"
#include "sites/site.h"
#include "support/text.h"

#define LEADING_TEXTS 4

static bool texts_split(const char *at, size_t size, struct traceprobe_text *texts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		texts[i] = (struct traceprobe_text){ at, strnlen(at, size) };
		if (texts[i].size == size)
			return false;
		at += texts[i].size + 1;
		size -= texts[i].size + 1;
	}
	return true;
}

/* `names` has room for a key and a type for each value. */
static void args_show(struct known_site *site, const char **names)
{
	site->shown.arg_keys = names;
	site->shown.arg_types = names + site->value_count;
	for (size_t i = site->lead; i < site->value_count; i++) {
		site->hidden |= shape_key_is_reserved(site->keys[i].data, site->keys[i].size) << i;
		site->traits |= span_ids_key_matters(site->category, site->keys[i]) ? HIT_LINKS : 0;
		for (size_t later = i + 1; later < site->value_count; later++)
			site->hidden |= text_equal(site->keys[i], site->keys[later]) << i;
		if (site->hidden >> i & 1)
			continue;
		names[site->shown.arg_count] = site->keys[i].data;
		names[site->value_count + site->shown.arg_count++] =
			shape_type_name(site->types[i]);
	}
	site->is_plain = site->lead == !!(site->flags & TRACEPROBE_SITE_SCOPE_ID) &&
			 !site->hidden && !(site->flags & RECORD_SITE_RESULT) &&
			 site->kind != TRACEPROBE_KIND_SPAN &&
			 (site->kind != TRACEPROBE_KIND_COUNTER || site->value_count == 1);
}

/* Works out the shortcuts for a site that has no strings. */
static void numbers_prepare(struct known_site *site, struct traceprobe_arg *numbers)
{
	bool needs_no_conversion = site->is_plain;
	size_t offset = 0;

	site->forms = (struct number_form *)(numbers + site->value_count);
	for (size_t i = 0; i < site->value_count; i++) {
		unsigned type = site->types[i], bits = 8 * TRACEPROBE_VALUE_SIZE(type);

		if (TRACEPROBE_VALUE_IS_STRING(type))
			return;
		needs_no_conversion &=
			type != TRACEPROBE_VALUE_FLOAT && type != TRACEPROBE_VALUE_BOOL;
		numbers[i] =
			(struct traceprobe_arg){ .key = site->keys[i], .type = number_type(type) };
		site->forms[i] = (struct number_form){ UINT64_MAX >> (64 - bits),
						       (uint64_t)(type < TRACEPROBE_VALUE_UNSIGNED)
							       << (bits - 1),
						       offset };
		offset += bits / 8;
	}
	site->fixed_size = (uint16_t)(TRACEPROBE_EVENT_HEADER_SIZE + offset);
	site->numbers = needs_no_conversion ? numbers : NULL;
}

static uint16_t traits_of(uint16_t flags)
{
	return (flags & RECORD_SITE_FRAME ? HIT_FRAME : 0) |
	       (flags & (TRACEPROBE_SITE_SCOPE_ID | RECORD_SITE_GOROUTINE) ? HIT_ROAMS : 0) |
	       (flags & RECORD_SITE_EXCLUSIVE ? HIT_EXCLUSIVE : 0) |
	       (flags & TRACEPROBE_SITE_ASYNC ? HIT_ASYNC : 0);
}

static void site_fill(struct known_site *site, const struct record_site *record,
		      struct traceprobe_text *texts)
{
	*site = (struct known_site){
		.shown = {
			.id = record->id,
			.line = record->line,
			.category = texts[0].data,
			.name = texts[1].data,
			.kind = shape_kind_name(record->kind),
			.lane = record->head.flags & TRACEPROBE_SITE_BUFFERED ? "buffered" : "direct",
			.file = texts[2].data,
			.object = texts[3].data,
		},
		.category = texts[0],
		.name = texts[1],
		.category_id = record->category,
		.pair = record->pair,
		.name_hash = site_pair(texts[0], texts[1], 0),
		.flags = record->head.flags,
		.traits = traits_of(record->head.flags),
		.end_size = TRACEPROBE_EVENT_HEADER_SIZE +
			    (record->head.flags & TRACEPROBE_SITE_SCOPE_ID ? sizeof(uint32_t) : 0),
		.kind = record->kind,
		.value_count = record->value_count,
		.lead = (uint8_t)shape_lead(record->kind, record->head.flags),
		.keys = texts + LEADING_TEXTS,
		.key = { record->pool, record->key, record->pid },
	};
	memcpy(site->types, record->types, sizeof(site->types));
}

struct known_site *known_site_new(const struct record_site *record)
{
	struct traceprobe_text *texts;
	struct traceprobe_arg *numbers;
	struct known_site *site;
	size_t count, size, numbers_size;
	const char **names;
	char *bytes;

	errno = EBADMSG;
	if (record->head.size < sizeof(*record) || record->category >= RECORD_MAX_CATEGORIES ||
	    !shape_is_valid(record->kind, record->head.flags, record->types, record->value_count) ||
	    record->key > TRACEPROBE_EVENT_KEY_MASK)
		return NULL;
	count = LEADING_TEXTS + record->value_count;
	size = record->head.size - sizeof(*record);
	numbers_size = record->value_count * (sizeof(*numbers) + sizeof(struct number_form));
	site = malloc(sizeof(*site) + numbers_size + count * (sizeof(*texts) + 2 * sizeof(*names)) +
		      size);
	if (!site)
		return NULL;
	numbers = (struct traceprobe_arg *)(site + 1);
	texts = (struct traceprobe_text *)((char *)numbers + numbers_size);
	names = (const char **)(texts + count);
	bytes = memcpy(names + 2 * count, record + 1, size);
	if (!texts_split(bytes, size, texts, count)) {
		free(site);
		errno = EBADMSG;
		return NULL;
	}
	site_fill(site, record, texts);
	args_show(site, names);
	numbers_prepare(site, numbers);
	return site;
}

int site_table_add(struct site_table *table, const struct record_site *record)
{
	struct known_site *site = known_site_new(record), *replaced;

	if (!site)
		return -errno;
	if (!record->id || record->id >= RECORD_MAX_SITES || site_table_get(table, record->id) ||
	    !ARRAY_RESERVE(table->by_id, record->id + 1)) {
		free(site);
		return -EBADMSG;
	}
	table->by_id.items[record->id] = site;
	if (!record->pool)
		return 0;
	/* A reused pid brings other run-time categories under the same keys. */
	HASH_REPLACE(hh, table->by_key, key, sizeof(site->key), site, replaced);
	table->cache[site_cache_index(record->key)] = NULL;
	return HASH_ADDED(site) ? 0 : -ENOMEM;
}

const struct known_site *site_table_search(struct site_table *table, struct site_key wanted)
{
	struct site_key anywhere = wanted;
	struct known_site *site;

	anywhere.pid = 0;
	HASH_FIND(hh, table->by_key, &anywhere, sizeof(anywhere), site);
	if (!site)
		HASH_FIND(hh, table->by_key, &wanted, sizeof(wanted), site);
	table->cache[site_cache_index(wanted.key)] = site;
	return site;
}

void site_table_free(struct site_table *table)
{
	HASH_CLEAR(hh, table->by_key);
	for (size_t id = 0; id < table->by_id.capacity; id++)
		free(table->by_id.items[id]);
	free(table->by_id.items);
}
