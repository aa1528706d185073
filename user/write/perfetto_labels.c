#include "write/perfetto_labels.h"

#include <limits.h>

#include "support/table.h"
#include "write/content.h"

/* Up to this size, a string is no longer than its id would be. */
#define SHORT_STRING 2

static uint64_t label_location(struct labeller *labeller, const struct sequence *sequence,
			       char **at, const struct traceprobe_site *site)
{
	struct traceprobe_text file = { site->file, strnlen(site->file, PATH_MAX) };
	char *key_end = put_text(put_bytes(*at, &site->line, sizeof(site->line)), file);
	struct traceprobe_text key = { *at, (size_t)(key_end - *at) };
	struct definition location =
		sequence_define(sequence, &labeller->tables[LABEL_LOCATIONS], key);
	struct definition_packet open;

	if (location.is_due) {
		*at = sequence_open_definition(sequence, *at, INTERNED_LOCATION, location.id,
					       &open);
		*at = protobuf_number(protobuf_string(*at, LOCATION_FILE, file), LOCATION_LINE,
				      site->line);
		*at = sequence_close_definition(&open, *at);
	}
	return location.id;
}

static bool label_names(struct labeller *labeller, const struct sequence *sequence, char **at,
			const struct traceprobe_event *event, struct labels *labels)
{
	struct intern *tables = labeller->tables;

	labels->category = sequence_intern(sequence, at, &tables[LABEL_CATEGORIES],
					   INTERNED_CATEGORY, event->category);
	labels->name =
		sequence_intern(sequence, at, &tables[LABEL_NAMES], INTERNED_NAME, event->name);
	labels->location = event->site && *event->site->file
				   ? label_location(labeller, sequence, at, event->site)
				   : 0;
	for (uint32_t i = 0; i < event->arg_count; i++) {
		labels->keys[i] = sequence_intern(sequence, at, &tables[LABEL_KEYS], INTERNED_KEY,
						  event->args[i].key);
		if (!labels->keys[i])
			return false;
	}
	return labels->category && labels->name;
}

static uint64_t label_value(struct labeller *labeller, const struct sequence *sequence, char **at,
			    struct traceprobe_text text)
{
	struct labelled_value *value;
	struct definition_packet open;
	unsigned hash;

	if (text.size <= SHORT_STRING || text.size > LABELS_VALUE_SIZE)
		return 0;
	HASH_VALUE(text.data, text.size, hash);
	value = &labeller->values[hash % LABELS_VALUE_SLOTS];
	if (!text_equal(text, (struct traceprobe_text){ value->text, value->size })) {
		value->id = value->told = 0;
		value->size = text.size;
		put_text(value->text, text);
		return 0;
	}
	if (!value->id)
		value->id = ++labeller->last_value_id;
	if (!(value->told & sequence->bit)) {
		value->told |= sequence->bit;
		*at = sequence_open_definition(sequence, *at, INTERNED_STRING, value->id, &open);
		*at = sequence_close_definition(&open, protobuf_string(*at, ENTRY_TEXT, text));
	}
	return value->id;
}

static const struct labels *label_site(struct labeller *labeller, const struct sequence *sequence,
				       char **at, const struct traceprobe_event *event)
{
	struct labelled_site *site = &labeller->sites[site_cache_slot(event)];

	if (!site_cache_claim(&site->key, event))
		site->told = 0;
	if (site->told & sequence->bit)
		return &site->labels;
	site->told |= sequence->bit;
	site->labels.keys = site->keys;
	return label_names(labeller, sequence, at, event, &site->labels) ? &site->labels : NULL;
}

const struct labels *labeller_label(struct labeller *labeller, const struct sequence *sequence,
				    char **at, const struct traceprobe_event *event)
{
	struct labels *labels = &labeller->irregular;

	if (!ARRAY_RESERVE(labeller->strings, event->arg_count) ||
	    !ARRAY_RESERVE(labeller->keys, event->arg_count))
		return NULL;
	for (uint32_t i = 0; i < event->arg_count; i++)
		if (event->args[i].type == TRACEPROBE_TYPE_STRING)
			labeller->strings.items[i] =
				label_value(labeller, sequence, at, event->args[i].value.text);
	if (site_cache_takes(event))
		return label_site(labeller, sequence, at, event);
	labels->keys = labeller->keys.items;
	return label_names(labeller, sequence, at, event, labels) ? labels : NULL;
}

bool labeller_is_full(const struct labeller *labeller)
{
	for (size_t i = 0; i < LABEL_TABLES; i++)
		if (intern_is_full(&labeller->tables[i]))
			return true;
	return false;
}

void labeller_clear(struct labeller *labeller)
{
	for (size_t i = 0; i < LABEL_TABLES; i++)
		intern_clear(&labeller->tables[i]);
	free(labeller->keys.items);
	free(labeller->strings.items);
	memset(labeller, 0, sizeof(*labeller));
}
