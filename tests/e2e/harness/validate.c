/* The rules that make a Chrome JSON trace load, and load right, in every viewer. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"

#define DIGITS "0123456789"
#define EXACT_LIMIT (INT64_C(1) << 53)

static jmp_buf escape;
static const char *verdict;

static _Noreturn void reject(const char *rule, const json_t *event)
{
	verdict = format("%s\n%.1000s", rule, json_show(event));
	longjmp(escape, 1);
}

#define RULE(holds, rule, event) ((holds) ? (void)0 : reject(rule, event))

/* A span, or an instant as a span of no length. */
struct slice {
	int64_t pid, tid, start, end;
	const json_t *event;
};

struct state {
	json_t *tally; /* counts by key: names, open async spans, the ends of flows */
	struct slice *slices;
	size_t slice_count;
};

static bool has(const json_t *event, const char *key, const char *text)
{
	return !strcmp(event_text(event, key), text);
}

static bool is_hex(const char *text)
{
	return !strncmp(text, "0x", 2) && text[2] && !text[2 + strspn(text + 2, DIGITS "abcdef")];
}

static int64_t tally_add(struct state *state, const char *key, int64_t change)
{
	int64_t count = json_integer_value(json_object_get(state->tally, key)) + change;

	if (change)
		json_object_set_new_nocheck(state->tally, key, json_integer(count));
	return count;
}

static int64_t tally_name(struct state *state, const json_t *event, bool thread, int change)
{
	char key[64];

	snprintf(key, sizeof(key), "name %lld %lld", (long long)event_int(event, "pid"),
		 thread ? (long long)event_int(event, "tid") : -1);
	return tally_add(state, key, change);
}

static void check_time_text(const char *line, const char *key, const json_t *event)
{
	const char *number = strstr(line, key);

	RULE(number, "an event has its times", event);
	number += strlen(key);

	size_t whole = strspn(number, DIGITS);

	RULE(whole && number[whole] == '.' && strspn(number + whole + 1, DIGITS) == 3 &&
		     strchr(",}", number[whole + 4]),
	     "times are not negative and have three decimals", event);
}

static void check_escapes(const char *line, const json_t *event)
{
	for (const char *at = line; (at = strchr(at, '\\')); at += 2) {
		char digits[5] = { 0 };

		RULE(at[1] != '/', "a slash is not escaped", event);
		if (at[1] != 'u')
			continue;
		memcpy(digits, at + 2, 4);

		long code = strtol(digits, NULL, 16);

		RULE(code < 0x20 || (code >= 0x7f && code < 0xa0), "only controls take \\u", event);
	}
}

static void check_lines(const struct trace *trace, const char *text)
{
	char *rest = test_own(strdup(text));
	const json_t *event;
	size_t i;

	strtok_r(rest, "\n", &rest);
	json_array_foreach(trace->events, i, event) {
		const char *line = strtok_r(rest, "\n", &rest);

		RULE(line && line[0] == '{' && !strstr(line, "},{\"ph\":"), "one event a line",
		     event);
		check_escapes(line, event);
		if (!has(event, "ph", "M"))
			check_time_text(line, "\"ts\":", event);
		if (has(event, "ph", "X"))
			check_time_text(line, "\"dur\":", event);
	}
	RULE(rest[0] == ']', "one event a line", NULL);
}

static void check_metadata(const struct trace *trace)
{
	const json_t *metadata = trace->metadata;
	const char *origin = event_text(metadata, "clock_origin_ns");

	RULE(has(trace->root, "displayTimeUnit", "ns"), "displayTimeUnit is ns", NULL);
	RULE(json_is_array(trace->events), "traceEvents is an array", NULL);
	RULE(!json_object_get(trace->root, "samples"), "no top-level samples", NULL);
	RULE(*event_text(metadata, "version"), "there is a version", metadata);
	RULE(has(metadata, "clock", "monotonic"), "the clock is named", metadata);
	RULE(*origin && !origin[strspn(origin, DIGITS)], "the origin is decimal text", metadata);
	RULE(trace->hits >= 0 && trace->lost >= 0, "totals are not negative", metadata);
}

static void check_args(const json_t *event)
{
	json_t *args = json_object_get(event, "args"), *value;
	const char *key;

	RULE(!args || json_is_object(args), "args is an object", event);
	json_object_foreach(args, key, value)
		RULE(json_integer_value(value) <= EXACT_LIMIT &&
			     json_integer_value(value) >= -EXACT_LIMIT,
		     "integers beyond 2^53 are strings", event);
}

static void add_slice(struct state *state, const json_t *event)
{
	state->slices[state->slice_count++] =
		(struct slice){ event_int(event, "pid"), event_int(event, "tid"),
				event_start(event), event_end(event), event };
}

static void check_async(struct state *state, const json_t *event, int change)
{
	const char *id = event_text(json_object_get(event, "id2"), "local");

	RULE(is_hex(id) && !json_object_get(event, "id"), "an async id is hex in id2.local", event);
	if (change)
		RULE(tally_add(state,
			       format("async %lld %s %s %s", (long long)event_int(event, "pid"), id,
				      event_text(event, "cat"), event_text(event, "name")),
			       change) >= 0,
		     "an async end follows its begin", event);
}

static void check_flow(struct state *state, const json_t *event, const json_t *previous)
{
	const char *id = event_text(event, "id"), *phase = event_text(event, "ph");

	RULE(is_hex(id), "a flow id is hex", event);
	RULE(has(previous, "ph", "I") && has(previous, "name", event_text(event, "name")) &&
		     event_start(previous) == event_start(event) &&
		     event_int(previous, "tid") == event_int(event, "tid"),
	     "a flow event comes just after its instant", event);
	RULE(*phase != 'f' || has(event, "bp", "e"), "a flow's end has bp e", event);
	RULE(*phase == 't' || tally_add(state, format("flow %s %s", phase, id), 1) == 1,
	     "no two flows share an id", event);
}

static void check_event(struct state *state, const json_t *event, const json_t *previous)
{
	const char *phase = event_text(event, "ph");

	RULE(strlen(phase) == 1 && strchr("MXICbnestfP", *phase), "the phase is known", event);
	RULE(json_is_string(json_object_get(event, "name")), "an event has a name", event);
	check_args(event);
	if (*phase == 'M')
		return;
	RULE(json_is_string(json_object_get(event, "cat")), "an event has a category", event);
	RULE(tally_name(state, event, false, 0), "every process is named", event);
	RULE(tally_name(state, event, true, 0), "every thread is named", event);
	if (*phase == 'X')
		RULE(event_end(event) > event_start(event), "a span has a length", event);
	if (*phase == 'I')
		RULE(has(event, "s", "t"), "an instant's scope is its thread", event);
	if (*phase == 'C')
		RULE(json_object_size(json_object_get(event, "args")) == 1 &&
			     json_is_number(event_arg(event, "value")),
		     "a counter has one number, value", event);
	if (strchr("XI", *phase))
		add_slice(state, event);
	if (strchr("bne", *phase))
		check_async(state, event, (*phase == 'b') - (*phase == 'e'));
	if (strchr("stf", *phase))
		check_flow(state, event, previous);
}

static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

static void check_nesting(struct slice *slices, size_t count)
{
	size_t *open = test_own(calloc(count + 1, sizeof(*open))), depth = 0;

	qsort(slices, count, sizeof(*slices), compare_slices);
	for (size_t i = 0; i < count; i++) {
		const struct slice *slice = &slices[i];

		if (i && (slices[i - 1].pid != slice->pid || slices[i - 1].tid != slice->tid))
			depth = 0;
		while (depth && slices[open[depth - 1]].end < slice->start)
			depth--;
		if (depth) {
			const struct slice *outer = &slices[open[depth - 1]];

			RULE(outer->start < slice->start && slice->end < outer->end,
			     format("a thread's edges strictly increase and nest, yet it meets %s",
				    json_show(outer->event)),
			     slice->event);
		}
		open[depth++] = i;
	}
}

static void check_trace(const struct trace *trace, const char *text)
{
	struct state state = { .tally = test_own_json(json_object()) };
	json_t *names = trace_select(trace, "M", NULL), *event, *count;
	const char *key;
	size_t i;

	state.slices = test_own(calloc(json_array_size(trace->events) + 1, sizeof(struct slice)));
	check_metadata(trace);
	check_lines(trace, text);
	json_array_foreach(names, i, event)
		if (has(event, "name", "process_name") || has(event, "name", "thread_name")) {
			RULE(json_is_string(event_arg(event, "name")), "a name is text", event);
			tally_name(&state, event, has(event, "name", "thread_name"), 1);
		}
	json_array_foreach(trace->events, i, event)
		check_event(&state, event, i ? json_array_get(trace->events, i - 1) : NULL);
	json_object_foreach(state.tally, key, count)
		RULE(strncmp(key, "async ", 6) != 0 || !json_integer_value(count),
		     format("async spans are closed, unlike %s", key), NULL);
	check_nesting(state.slices, state.slice_count);
}

const char *trace_broken_rule(const struct trace *trace, const char *text)
{
	if (setjmp(escape))
		return verdict;
	check_trace(trace, text);
	return NULL;
}
