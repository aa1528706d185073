/* Scanning has no effect but on `chrome->object`, so it may be done again. */
#include "read/chrome.h"
#include "read/decimal.h"
#include "support/text.h"

#define FIELD_IF(literal, field) text_equal(key, TEXT(literal)) ? (field)

/* Written out, so that each comparison is with a constant. */
static inline enum chrome_field field_of(struct traceprobe_text key)
{
	// clang-format off
	return FIELD_IF("ph", FIELD_PH)
	     : FIELD_IF("ts", FIELD_TS)
	     : FIELD_IF("cat", FIELD_CAT)
	     : FIELD_IF("pid", FIELD_PID)
	     : FIELD_IF("tid", FIELD_TID)
	     : FIELD_IF("dur", FIELD_DUR)
	     : FIELD_IF("name", FIELD_NAME)
	     : FIELD_IF("args", FIELD_COUNT)
	     : FIELD_IF("id", FIELD_ID)
	     : FIELD_IF("scope", FIELD_SCOPE)
	     : FIELD_IF("bind_id", FIELD_BIND_ID)
	     : FIELD_IF("flow_in", FIELD_FLOW_IN)
	     : FIELD_IF("flow_out", FIELD_FLOW_OUT)
	     : FIELD_IF("sf", FIELD_SF)
	     : FIELD_IF("stack", FIELD_STACK)
	     : FIELD_IF("track", FIELD_TRACK)
	     : FIELD_IF("span_id", FIELD_SPAN_ID)
	     : FIELD_IF("parent_id", FIELD_PARENT_ID)
	     : FIELD_IF("trace_id", FIELD_TRACE_ID)
	     : FIELD_IF("remote_parent", FIELD_REMOTE_PARENT)
	     : FIELD_COUNT;
	// clang-format on
}

bool chrome_read_number(const struct chrome *chrome, struct traceprobe_text text,
			struct traceprobe_arg *arg)
{
	char copy[512], *end;

	if (decimal_to_integer(text, arg))
		return true;
	if (!text.size || text.size >= sizeof(copy))
		return false;
	*(char *)mempcpy(copy, text.data, text.size) = 0;
	arg->type = TRACEPROBE_TYPE_DOUBLE;
	arg->value.d = strtod_l(copy, &end, chrome->c_locale);
	return end == copy + text.size;
}

static void arg_set(struct chrome *chrome, struct traceprobe_text key,
		    const struct json_value *value)
{
	struct chrome_object *object = &chrome->object;
	struct traceprobe_arg arg = { .key = key, .type = TRACEPROBE_TYPE_NULL };
	uint32_t at = 0;

	if (value->type == VALUE_BOOL) {
		arg.type = TRACEPROBE_TYPE_BOOL;
		arg.value.u = json_value_is_true(value);
	} else if (value->type != VALUE_NULL && (value->type != VALUE_NUMBER ||
						 !chrome_read_number(chrome, value->text, &arg))) {
		arg.type =
			value->type == VALUE_NESTED ? TRACEPROBE_TYPE_JSON : TRACEPROBE_TYPE_STRING;
		arg.value.text = value->text;
	}
	while (at < object->arg_count && !text_equal(object->args[at].key, key))
		at++;
	object->has_too_many_args |= at == CHROME_MAX_ARGS;
	if (at == CHROME_MAX_ARGS)
		return;
	object->args[at] = arg;
	object->arg_count += at == object->arg_count;
}

static bool holds_trace(struct traceprobe_text key)
{
	return text_equal(key, TEXT("traceEvents")) || text_equal(key, TEXT("nodes")) ||
	       text_equal(key, TEXT("samples")) || text_equal(key, TEXT("stackFrames")) ||
	       text_equal(key, TEXT("systemTraceEvents"));
}

void chrome_scan_object(struct chrome *chrome, bool may_be_trace)
{
	struct json_scanner *scanner = &chrome->scanner;
	struct chrome_object *object = &chrome->object;
	struct traceprobe_text key;
	struct json_value value;

	object->present = object->arg_count = 0;
	object->has_members = object->has_local_id = object->has_too_many_args = object->is_trace =
		false;
	for (json_enter(scanner, '{'); json_next_key(scanner, &key); object->has_members = true) {
		enum chrome_field field = field_of(key);

		if (field < FIELD_COUNT) {
			object->present |= (uint32_t)json_value(scanner, &object->fields[field])
					   << field;
		} else if (text_equal(key, TEXT("args")) && json_enter(scanner, '{')) {
			while (json_next_key(scanner, &key) && json_value(scanner, &value))
				arg_set(chrome, key, &value);
		} else if (text_equal(key, TEXT("id2")) && json_enter(scanner, '{')) {
			while (json_next_key(scanner, &key) &&
			       json_value(scanner, &object->fields[FIELD_ID])) {
				object->present |= 1 << FIELD_ID;
				object->has_local_id = text_equal(key, TEXT("local"));
			}
		} else if (may_be_trace && !chrome_phase(object) && holds_trace(key)) {
			object->is_trace = true;
			object->has_too_many_args = false;
			return;
		} else {
			json_value(scanner, &value);
		}
	}
}

char chrome_phase(const struct chrome_object *object)
{
	const struct json_value *value = chrome_field(object, FIELD_PH);
	bool is_letter = value->type == VALUE_STRING && value->text.size == 1 &&
			 *value->text.data > ' ' && *value->text.data <= '~';

	return (char)(is_letter ? *value->text.data : 0);
}

bool chrome_read_time(const struct json_value *value, int64_t *ns)
{
	return decimal_to_ns(value->text, ns) && *ns >= -STORE_MAX_NS && *ns <= STORE_MAX_NS;
}
