#include "analysis/group.h"

#include "analysis/normalize.h"
#include "support/error.h"
#include "support/text.h"

/* A title whose texts are not yet copied. */
struct draft {
	struct traceprobe_text category, name;
	const struct traceprobe_arg *by;
	uint32_t by_count;
	bool is_async, is_other;
};

static const struct draft other = { .name = { "(other)", sizeof("(other)") - 1 },
				    .is_other = true };

int group_keys_add(struct group_keys *keys, const char *list, struct traceprobe_error *error)
{
	for (const char *at = list;; at++) {
		struct traceprobe_text key = { at + strspn(at, " "), 0 };
		bool is_new = true;

		at = strchrnul(at, ',');
		for (key.size = (size_t)(at - key.data); key.size && key.data[key.size - 1] == ' ';)
			key.size--;
		if (!key.size)
			return error_usage(error,
					   "--by \"%.100s\" has an empty key: name an argument, "
					   "thread or process",
					   list);
		for (uint32_t i = 0; i < keys->count; i++)
			is_new &= !text_equal(keys->fields[i].key, field_parse(key).key);
		if (is_new && keys->count == GROUP_MOST_KEYS)
			return error_usage(error, "--by takes at most %d keys", GROUP_MOST_KEYS);
		if (is_new)
			keys->fields[keys->count++] = field_parse(key);
		if (!*at)
			return 0;
	}
}

static bool reserve(struct arena *arena, char **bytes, size_t *capacity, size_t wanted)
{
	while (*capacity < wanted)
		if (!arena_grow(arena, bytes, capacity, 1))
			return false;
	return true;
}

static char *key_append(char *to, unsigned tag, struct traceprobe_text text)
{
	uint32_t head = (uint32_t)text.size << 4 | tag;

	return mempcpy(mempcpy(to, &head, sizeof(head)), text.data ?: "", text.size);
}

/* 200 is one value, whether a site has it signed or not. */
static enum traceprobe_type type_of(const struct traceprobe_arg *value)
{
	return value->type == TRACEPROBE_TYPE_UINT && value->value.i >= 0 ? TRACEPROBE_TYPE_INT
									  : value->type;
}

static struct traceprobe_text bytes_of(const struct traceprobe_arg *value)
{
	if (arg_has_text(value))
		return value->value.text;
	return value->type > TRACEPROBE_TYPE_POINTER ? TEXT("") : TABLE_KEY(value->value.u);
}

static struct traceprobe_text key_of(struct grouping *grouping, const struct draft *draft)
{
	size_t size =
		draft->category.size + draft->name.size + (2 + GROUP_MOST_KEYS) * sizeof(uint32_t);
	char *to;

	for (uint32_t i = 0; i < draft->by_count; i++)
		size += bytes_of(&draft->by[i]).size;
	if (!reserve(grouping->arena, &grouping->key.items, &grouping->key.capacity, size))
		return TEXT("");
	to = key_append(grouping->key.items, draft->is_async, draft->category);
	to = key_append(to, draft->is_other, draft->name);
	for (uint32_t i = 0; i < draft->by_count; i++)
		to = key_append(to, type_of(&draft->by[i]), bytes_of(&draft->by[i]));
	return (struct traceprobe_text){ grouping->key.items, (size_t)(to - grouping->key.items) };
}

static void *find_row(struct grouping *grouping, struct table *table, size_t row_size,
		      const struct draft *draft)
{
	struct traceprobe_text key = key_of(grouping, draft);
	struct arena *arena = grouping->arena;
	struct title *title;

	if (arena->exhausted)
		return NULL;
	title = table_find(table, key);
	if (title)
		return title;
	if (table->count >= grouping->limit || table->key_bytes > GROUP_KEY_BYTES_LIMIT) {
		draft = &other;
		key = key_of(grouping, draft);
	}
	title = table_get(arena, table, key, row_size);
	if (title && !title->name)
		*title = (struct title){ .category = copy_text(arena, draft->category),
					 .name = copy_text(arena, draft->name),
					 .by = copy_args(arena, draft->by, draft->by_count),
					 .is_async = draft->is_async,
					 .is_other = draft->is_other,
					 .number = (uint32_t)table->count - 1 };
	return title;
}

static void read_value(struct grouping *grouping, uint32_t i, const struct traceprobe_event *event,
		       struct traceprobe_arg *value)
{
	__auto_type room = &grouping->normalized[i];
	struct traceprobe_text *text = &value->value.text;

	grouping->keys_met |= (uint32_t)field_read(&grouping->by.fields[i], event, value) << i;
	if (grouping->normalize && arg_has_text(value) && text->size &&
	    reserve(grouping->arena, &room->items, &room->capacity, text->size))
		*text = (struct traceprobe_text){ room->items, normalize(*text, room->items) };
}

void *group_look_up(struct grouping *grouping, struct table *table, size_t row_size,
		    const struct traceprobe_event *event)
{
	struct traceprobe_arg by[GROUP_MOST_KEYS];
	struct draft draft = { event->category, event->name, by,
			       .is_async = event->kind == TRACEPROBE_EVENT_ASYNC_SPAN };

	if (group_is_span(event))
		draft.by_count = grouping->by.count;
	for (uint32_t i = 0; i < draft.by_count; i++) {
		read_value(grouping, i, event, &by[i]);
		/* So that names which were made at run time can be normalized too. */
		if (grouping->by.fields[i].kind == FIELD_NAME)
			draft.name = by[i].value.text;
	}
	return find_row(grouping, table, row_size, &draft);
}

void *group_find_like(struct grouping *grouping, struct table *table, size_t row_size,
		      const struct title *like)
{
	return find_row(grouping, table, row_size,
			&(struct draft){ text_of(like->category), text_of(like->name),
					 like->by.items, like->by.count, like->is_async,
					 like->is_other });
}

static int compare_values(const struct traceprobe_arg *a, const struct traceprobe_arg *b)
{
	long double x, y;

	if (type_of(a) != type_of(b))
		return (int)type_of(a) - (int)type_of(b);
	if (arg_has_text(a))
		return strcmp(a->value.text.data, b->value.text.data);
	return field_number(a, &x) && field_number(b, &y) ? LARGER_FIRST(y, x) : 0;
}

int group_compare(const struct title *a, const struct title *b)
{
	int order = a->is_other - b->is_other;

	order = order ?: strcmp(a->category, b->category);
	order = order ?: strcmp(a->name, b->name);
	order = order ?: a->is_async - b->is_async;
	for (uint32_t i = 0; !order && i < a->by.count; i++)
		order = compare_values(&a->by.items[i], &b->by.items[i]);
	return order;
}
