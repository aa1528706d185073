#include "page/fit.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "must.h"
#include "report/json_item.h"
#include "support/cleanup.h"

#define SHORTEST_TEXT 120
#define MEMBER_OVERHEAD 128 /* for its key, and its count of what was left out */
#define DUMP_FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

struct dump {
	FILE *to;
	size_t size;
};

/* Only "</script" and "<!--" mean anything in a script element, and JSON has "<" only in strings.
 */
static int dump_piece(const char *text, size_t size, void *context)
{
	struct dump *dump = context;

	for (const char *at = text; at < text + size; at++) {
		dump->size += *at == '<' ? strlen("\\u003c") : 1;
		if (dump->to && *at == '<')
			fputs("\\u003c", dump->to);
		else if (dump->to)
			putc_unlocked(*at, dump->to);
	}
	return 0;
}

size_t page_dump(const json_t *data, FILE *to)
{
	struct dump dump = { .to = to };

	must_have(json_dump_callback(data, dump_piece, &dump, DUMP_FLAGS) ? NULL : &dump);
	return dump.size;
}

static json_t *text_of_value(const char *key, const json_t *value)
{
	AUTO_FREE char *text = must_have(json_dumps(value, DUMP_FLAGS));

	return must_have(json_sprintf("%s%s%s", key ?: "", key ? "=" : "", text));
}

static json_t *list_of_args(json_t *args)
{
	json_t *list = must_have(json_array()), *value;
	const char *key;

	json_object_foreach(args, key, value)
		must_have(json_array_append_new(list, text_of_value(key, value)) ? NULL : list);
	return list;
}

/* What the traced program chose, such as keys and nested values, is then all in texts. */
static void flatten(json_t *data)
{
	const char *key;
	json_t *value;
	size_t i;

	json_array_foreach(data, i, value)
		flatten(value);
	json_object_foreach(data, key, value)
		if (!strcmp(key, "args") || !strcmp(key, "by"))
			item_set(data, key, list_of_args(value));
		else if (!strcmp(key, "value"))
			item_set(data, key, text_of_value(NULL, value));
		else
			flatten(value);
}

static void shorten_text(json_t *string, size_t size)
{
	const char *text = json_string_value(string);
	AUTO_FREE char *start = NULL;

	if (json_string_length(string) <= size + strlen("…"))
		return;
	while ((text[size] & 0xc0) == 0x80)
		size--;
	start = must_format("%.*s…", (int)size, text);
	must_have(json_string_set(string, start) ? NULL : start);
}

static int compare_children(const void *left, const void *right)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;

	return LARGER_FIRST(json_is_true(json_object_get(a, "critical")),
			    json_is_true(json_object_get(b, "critical")))
		       ?: LARGER_FIRST(json_integer_value(json_object_get(a, "duration_ns")),
				       json_integer_value(json_object_get(b, "duration_ns")));
}

/* Other lists already begin with what matters most. */
static void rank_children(json_t *list)
{
	size_t count = json_array_size(list);
	AUTO_FREE void **children = must_have(calloc(count, sizeof(void *)));

	for (size_t i = 0; i < count; i++)
		children[i] = json_incref(json_array_get(list, i));
	qsort(children, count, sizeof(void *), compare_children);
	for (size_t i = 0; i < count; i++)
		json_array_set_new(list, i, children[i]);
}

static void cut_list(json_t *owner, const char *key, size_t limit)
{
	json_t *list = json_object_get(owner, key);
	size_t count = json_array_size(list);
	AUTO_FREE char *left_out = NULL;

	if (count <= limit || !strcmp(key, "histogram"))
		return;
	if (!strcmp(key, "children"))
		rank_children(list);
	left_out = must_format("%s" PAGE_LEFT_OUT, key);
	item_set_count(owner, left_out,
		       json_integer_value(json_object_get(owner, left_out)) + count - limit);
	while (count > limit)
		json_array_remove(list, --count);
}

static void shorten(json_t *data, size_t limit)
{
	json_auto_t *members = json_is_object(data) ? must_have(json_copy(data)) : NULL;
	const char *key;
	json_t *value;
	size_t i;

	if (json_is_string(data))
		shorten_text(data, MAX(limit / 4, SHORTEST_TEXT));
	json_array_foreach(data, i, value)
		shorten(value, limit);
	json_object_foreach(members, key, value) {
		cut_list(data, key, limit);
		shorten(value, limit);
	}
}

struct member {
	const char *key;
	size_t limit, size;
};

static void shorten_member(json_t *root, struct member *member, size_t limit)
{
	json_t *value = json_object_get(root, member->key);

	cut_list(root, member->key, limit);
	shorten(value, limit);
	member->limit = limit;
	member->size = page_dump(value, NULL);
}

void page_fit(json_t *root, size_t size)
{
	json_auto_t *original = must_have(json_copy(root));
	AUTO_FREE struct member *members =
		must_have(calloc(json_object_size(root), sizeof(*members)));
	size_t count = 0;
	const char *key;
	json_t *value;

	flatten(root);
	json_object_foreach(original, key, value) {
		members[count].key = key;
		shorten_member(root, &members[count++], PAGE_MOST_ITEMS);
	}
	for (;;) {
		struct member *largest = members;
		size_t total = 0;

		for (struct member *each = members; each < members + count; each++) {
			total += each->size + MEMBER_OVERHEAD;
			largest = each->size > largest->size ? each : largest;
		}
		if (total <= size)
			return;
		shorten_member(root, largest, largest->limit / 2);
	}
}
