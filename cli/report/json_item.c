#include "report/json_item.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "must.h"
#include "quote.h"
#include "report/word.h"

/* As in a trace, an integer that JavaScript would round is a string. */
#define EXACT_LIMIT (INT64_C(1) << 53)

void item_set(json_t *object, const char *key, json_t *value)
{
	must_have(json_object_set_new(object, key, value) ? NULL : object);
}

void item_set_count(json_t *object, const char *key, uint64_t count)
{
	item_set(object, key, json_integer((json_int_t)MIN(count, INT64_MAX)));
}

json_t *item_add_list(json_t *object, const char *key)
{
	json_t *list = json_array();

	item_set(object, key, list);
	return list;
}

json_t *item_add(json_t *list)
{
	json_t *item = json_object();

	return must_have(json_array_append_new(list, item) ? NULL : item);
}

json_t *item_add_titled(json_t *list, const struct title *title)
{
	json_t *item = item_add(list);

	item_set(item, "category", quote_for_json(title->category));
	item_set(item, "name", quote_for_json(title->name));
	if (title->is_other)
		item_set(item, "other", json_true());
	return item;
}

static json_t *json_of_cut_string(const char *text)
{
	char *marked = must_format("%s…", text);
	json_t *string = quote_for_json(marked);

	free(marked);
	return string;
}

/* As in a trace, a float has the fewest digits that give it back: 0.1, not 0.10000000149. */
static json_t *json_of_real(const struct traceprobe_arg *arg)
{
	double value = arg->value.d;
	char text[32];

	if (!isfinite(value))
		return json_string(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
	for (int digits = 1; arg->type == TRACEPROBE_TYPE_FLOAT && digits <= FLT_DECIMAL_DIG;
	     digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtof(text, NULL) == value)
			return json_real(strtod(text, NULL));
	}
	return json_real(value);
}

json_t *json_of_value(const struct traceprobe_arg *arg)
{
	switch (arg->type) {
	case TRACEPROBE_TYPE_INT:
		if (arg->value.i >= -EXACT_LIMIT && arg->value.i <= EXACT_LIMIT)
			return json_integer(arg->value.i);
		break;
	case TRACEPROBE_TYPE_UINT:
		if (arg->value.u <= EXACT_LIMIT)
			return json_integer(arg->value.i);
		break;
	case TRACEPROBE_TYPE_FLOAT:
	case TRACEPROBE_TYPE_DOUBLE:
		return json_of_real(arg);
	case TRACEPROBE_TYPE_BOOL:
		return json_boolean(arg->value.u);
	case TRACEPROBE_TYPE_NULL:
		return json_null();
	case TRACEPROBE_TYPE_STRING:
		return quote_for_json(arg->value.text.data);
	case TRACEPROBE_TYPE_CUT_STRING:
		return json_of_cut_string(arg->value.text.data);
	case TRACEPROBE_TYPE_JSON:
		return json_loads(arg->value.text.data, JSON_ALLOW_NUL, NULL)
			       ?: quote_for_json(arg->value.text.data);
	default:
		break;
	}
	return json_string(word_of_value(arg).text);
}

void item_set_args(json_t *item, const char *member, struct arguments args)
{
	json_t *object = json_object();

	item_set(item, member, object);
	for (size_t i = 0; i < args.count; i++) {
		json_t *key = quote_for_json(args.items[i].key.data);

		item_set(object, json_string_value(key), json_of_value(&args.items[i]));
		json_decref(key);
	}
}

json_t *item_add_span_title(json_t *list, const struct title *title)
{
	json_t *item = item_add_titled(list, title);

	item_set(item, "async", json_boolean(title->is_async));
	if (title->by.count)
		item_set_args(item, "by", title->by);
	return item;
}

void item_set_thread(json_t *item, const struct thread_name *thread)
{
	item_set(item, "pid", json_integer(thread->pid));
	item_set(item, "tid", json_integer(thread->tid));
	item_set(item, "thread", quote_for_json(thread->name));
}
