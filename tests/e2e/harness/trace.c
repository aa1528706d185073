/* Loads Chrome JSON with jansson, and answers questions about it. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "internal.h"

json_t *json_parse(const char *text)
{
	json_error_t error;
	json_t *value =
		json_loads(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, &error);

	cr_assert_not_null(value, "not strict JSON: line %d: %s", error.line, error.text);
	return test_own_json(value);
}

const char *json_show(const json_t *value)
{
	return value ? test_own(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY)) : "nothing";
}

struct trace *trace_parse_unchecked(const char *text)
{
	struct trace *trace = test_own(calloc(1, sizeof(*trace)));

	trace->root = json_parse(text);
	trace->events = json_object_get(trace->root, "traceEvents");
	trace->metadata = json_object_get(json_object_get(trace->root, "metadata"), "traceprobe");
	trace->hits = event_int(trace->metadata, "events");
	trace->lost = event_int(trace->metadata, "lost");
	return trace;
}

struct trace *trace_parse(const char *text)
{
	struct trace *trace = trace_parse_unchecked(text);
	const char *rule = trace_broken_rule(trace, text);

	cr_assert_null(rule, "broken rule: %s", rule);
	return trace;
}

struct trace *trace_load(const char *path)
{
	gzFile file = gzopen(path, "rbe");
	char block[65536], *text = NULL;
	size_t size = 0;
	FILE *copy = open_memstream(&text, &size);

	cr_assert(file && copy, "cannot open %s", path);
	for (int got; (got = gzread(file, block, sizeof(block))) > 0;)
		fwrite(block, 1, (size_t)got, copy);
	cr_assert(!fclose(copy) && gzclose(file) == Z_OK, "cannot read all of %s", path);
	cr_assert_eq(strlen(text), size, "%s holds a NUL byte", path);
	return trace_parse(test_own(text));
}

const char *event_text(const json_t *event, const char *key)
{
	const char *text = json_string_value(json_object_get(event, key));

	return text ? text : "";
}

int64_t event_int(const json_t *event, const char *key)
{
	const json_t *value = json_object_get(event, key);

	if (!json_is_integer(value))
		cr_assert_fail("no integer \"%s\" in %s", key, json_show(event));
	return json_integer_value(value);
}

static int64_t nanoseconds(const json_t *event, const char *key)
{
	return llround(json_number_value(json_object_get(event, key)) * 1000);
}

int64_t event_start(const json_t *event)
{
	return nanoseconds(event, "ts");
}

int64_t event_end(const json_t *event)
{
	return event_start(event) + nanoseconds(event, "dur");
}

json_t *event_arg(const json_t *event, const char *key)
{
	return json_object_get(json_object_get(event, "args"), key);
}

int64_t event_arg_int(const json_t *event, const char *key)
{
	return event_int(json_object_get(event, "args"), key);
}

bool event_unfinished(const json_t *event)
{
	return json_is_true(event_arg(event, "unfinished"));
}

json_t *trace_select(const struct trace *trace, const char *phase, const char *name)
{
	json_t *selected = test_own_json(json_array()), *event;
	size_t i;

	json_array_foreach(trace->events, i, event) {
		const char *own = event_text(event, "ph");

		if ((phase ? !strcmp(own, phase) : strcmp(own, "M") != 0) &&
		    (!name || !strcmp(event_text(event, "name"), name)))
			json_array_append(selected, event);
	}
	return selected;
}

size_t trace_count(const struct trace *trace, const char *phase, const char *name)
{
	return json_array_size(trace_select(trace, phase, name));
}

json_t *trace_only(const struct trace *trace, const char *phase, const char *name)
{
	json_t *selected = trace_select(trace, phase, name);

	cr_assert_eq(json_array_size(selected), 1, "%zu events named %s instead of one in %.3000s",
		     json_array_size(selected), name ? name : "anything", json_show(trace->events));
	return json_array_get(selected, 0);
}

const char *events_join(const json_t *events, const char *key)
{
	const char *joined = "";

	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i),
			     *member = json_object_get(event, key);

		joined =
			format("%s%s%s", joined, i ? " " : "",
			       json_is_object(member) ? json_show(member) : event_text(event, key));
	}
	return joined;
}

json_t *events_with(const json_t *events, const char *key, int64_t value)
{
	json_t *selected = test_own_json(json_array()), *event;
	size_t i;

	json_array_foreach(events, i, event)
		if (event_int(event, key) == value)
			json_array_append(selected, event);
	return selected;
}

static const char *last_name(const struct trace *trace, const json_t *event, const char *kind,
			     const char *key)
{
	json_t *names = events_with(trace_select(trace, "M", kind), key, event_int(event, key));

	return event_text(
		json_object_get(json_array_get(names, json_array_size(names) - 1), "args"), "name");
}

const char *trace_process_name(const struct trace *trace, const json_t *event)
{
	return last_name(trace, event, "process_name", "pid");
}

const char *trace_thread_name(const struct trace *trace, const json_t *event)
{
	return last_name(trace, event, "thread_name", "tid");
}

/* With every number as a double, which is how viewers read them. */
static json_t *as_viewers_read(const char *text)
{
	json_t *value =
		json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL);

	cr_assert_not_null(value, "not JSON: %s", text);
	return test_own_json(value);
}

void assert_json(const json_t *value, const char *expected)
{
	char *text = test_own(strdup(expected));

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	cr_assert(value && json_equal(as_viewers_read(json_show(value)), as_viewers_read(text)),
		  "\n     got %s\nexpected %s", json_show(value), text);
}

void assert_args(const json_t *event, const char *expected)
{
	const json_t *args = json_object_get(event, "args");

	cr_assert_not_null(event, "no event to have %s", expected);
	assert_json(args ? args : json_parse("{}"), expected);
}

void assert_inside(const json_t *inner, const json_t *outer)
{
	if (event_start(inner) <= event_start(outer) || event_end(inner) >= event_end(outer))
		cr_assert_fail("%s is not inside %s", json_show(inner), json_show(outer));
}

void assert_count(const json_t *events, size_t count)
{
	if (json_array_size(events) != count)
		cr_assert_fail("%zu events instead of %zu: %.1500s", json_array_size(events), count,
			       json_show(events));
}

void assert_totals(const struct trace *trace, int64_t hits, int64_t lost)
{
	cr_assert(trace->hits == hits && trace->lost == lost,
		  "%" PRId64 " events and %" PRId64 " lost, instead of %" PRId64 " and %" PRId64,
		  trace->hits, trace->lost, hits, lost);
}

void assert_sequence(const json_t *events, int64_t first, size_t count)
{
	const json_t *event;
	size_t i;

	assert_count(events, count);
	json_array_foreach(events, i, event)
		if (event_arg_int(event, "i") != first + (int64_t)i)
			cr_assert_fail("event %zu is out of sequence: %s", i, json_show(event));
}
