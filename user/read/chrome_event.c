#include <stdio.h>
#include <sys/param.h>

#include "read/chrome.h"
#include "read/decimal.h"
#include "support/cleanup.h"
#include "write/content.h"

/* Pids and tids that are words, or too large, become numbers from here up. */
#define FIRST_INVENTED_ID 140000000U

static bool is_true(const struct chrome_value *value)
{
	return value->type == CHROME_BOOL && *value->text.data == 't';
}

static bool read_time(const struct chrome_value *value, int64_t *ns)
{
	return decimal_to_ns(value->text, ns) && *ns >= -STORE_MAX_NS && *ns <= STORE_MAX_NS;
}

static uint32_t read_text(struct chrome *chrome, const struct chrome_value *value)
{
	return value->type == CHROME_NULL ? 0 : store_text(chrome->store, value->text);
}

static int32_t read_task(struct chrome *chrome, const struct chrome_value *value, uint32_t *label)
{
	struct traceprobe_arg number;

	if (decimal_to_whole(value->text, &number) && number.type == TRACEPROBE_TYPE_INT &&
	    number.value.i == (int32_t)number.value.i)
		return (int32_t)number.value.i;
	*label = read_text(chrome, value);
	return *label ? (int32_t)(FIRST_INVENTED_ID + *label) : 0;
}

static uint64_t read_id(struct chrome *chrome, const struct chrome_value *value)
{
	struct traceprobe_arg number;

	if (hex_to_integer(value->text, &number.value.u) || decimal_to_whole(value->text, &number))
		return number.value.u;
	return UINT64_C(1) << 62 | read_text(chrome, value);
}

void chrome_set_id(struct chrome *chrome, const struct chrome_value *value, bool local)
{
	chrome->event.entry.id = read_id(chrome, value);
	chrome->event.entry.local_id = local;
	chrome->event.has_id = true;
}

void chrome_set_field(struct chrome *chrome, struct traceprobe_text key,
		      const struct chrome_value *value)
{
	struct chrome_event *event = &chrome->event;

	event->has_fields = true;
	if (text_equal(key, TEXT("ph"))) {
		bool is_letter = value->type == CHROME_STRING && value->text.size == 1 &&
				 *value->text.data > ' ' && *value->text.data <= '~';

		event->phase = (char)(is_letter ? *value->text.data : 0);
	} else if (text_equal(key, TEXT("cat"))) {
		event->entry.category = read_text(chrome, value);
	} else if (text_equal(key, TEXT("name"))) {
		event->entry.name = read_text(chrome, value);
	} else if (text_equal(key, TEXT("pid"))) {
		event->pid = read_task(chrome, value, &event->pid_label);
	} else if (text_equal(key, TEXT("tid"))) {
		event->tid = read_task(chrome, value, &event->tid_label);
	} else if (text_equal(key, TEXT("ts"))) {
		event->has_time = read_time(value, &event->entry.time_ns);
	} else if (text_equal(key, TEXT("dur")) && value->type != CHROME_NULL) {
		event->malformed = !read_time(value, &event->duration_ns);
		event->has_duration = event->duration_ns >= 0;
	} else if (text_equal(key, TEXT("id"))) {
		chrome_set_id(chrome, value, false);
	} else if (text_equal(key, TEXT("bind_id"))) {
		event->bind_id = read_id(chrome, value);
	} else if (text_equal(key, TEXT("flow_in"))) {
		event->flow_in = is_true(value);
	} else if (text_equal(key, TEXT("flow_out"))) {
		event->flow_out = is_true(value);
	}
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

void chrome_add_arg(struct chrome *chrome, struct traceprobe_text key,
		    const struct chrome_value *value)
{
	struct traceprobe_arg arg = { .key = key, .type = TRACEPROBE_TYPE_NULL };

	if (value->type == CHROME_BOOL) {
		arg.type = TRACEPROBE_TYPE_BOOL;
		arg.value.u = is_true(value);
	} else if (value->type != CHROME_NULL && (value->type != CHROME_NUMBER ||
						  !chrome_read_number(chrome, value->text, &arg))) {
		arg.type = value->type == CHROME_NESTED ? TRACEPROBE_TYPE_JSON
							: TRACEPROBE_TYPE_STRING;
		arg.value.text = value->text;
	}
	store_set_arg(chrome->store, &chrome->event.entry, store_pack_arg(chrome->store, &arg));
}

static void add_entry(struct chrome *chrome, uint8_t kind)
{
	chrome->event.entry.kind = kind;
	chrome_restore_event(chrome, &chrome->event.entry);
	store_add(chrome->store, &chrome->event.entry);
}

static bool add_metadata(struct chrome *chrome, const struct entry *entry)
{
	struct store *store = chrome->store;
	struct traceprobe_text name = store_text_of(store, entry->name);
	struct traceprobe_arg value = store_find_arg(store, entry, TEXT("name"));

	if (value.type != TRACEPROBE_TYPE_STRING)
		return chrome_take_summary_line(chrome, entry);
	if (text_equal(name, TEXT("thread_name")))
		store_name_thread(store, entry->thread, value.value.text);
	else if (text_equal(name, TEXT("process_name")))
		store_name_process(store, entry->thread, value.value.text);
	else
		return false;
	return true;
}

/* "name", "name.series" or "name[id].series". */
static uint32_t name_series(struct chrome *chrome, struct traceprobe_text series)
{
	const struct chrome_event *event = &chrome->event;
	struct traceprobe_text name = store_text_of(chrome->store, event->entry.name);
	bool is_plain = text_equal(series, TEXT("value"));
	AUTO_FREE char *joined = NULL;
	char id[sizeof("[]") + 20] = "";
	int size;

	if (is_plain && !event->has_id)
		return event->entry.name;
	if (event->has_id)
		snprintf(id, sizeof(id), "[%llu]", (unsigned long long)event->entry.id);
	size = asprintf(&joined, "%.*s%s%s%.*s", (int)name.size, name.data, id, is_plain ? "" : ".",
			is_plain ? 0 : (int)series.size, series.data);
	if (size >= 0)
		return store_text(chrome->store, (struct traceprobe_text){ joined, (size_t)size });
	joined = NULL;
	chrome->store->exhausted = true;
	return 0;
}

/* Each argument of a counter is a series of its own. */
static void add_counters(struct chrome *chrome, const struct entry *entry)
{
	struct store *store = chrome->store;

	chrome->bad_values += !entry->arg_count;
	for (size_t i = 0; i < entry->arg_count; i++) {
		struct traceprobe_arg value =
			store_unpack_arg(store, store->args.items[entry->first_arg + i]);
		struct entry counter = { .kind = TRACEPROBE_EVENT_COUNTER,
					 .time_ns = entry->time_ns,
					 .category = entry->category,
					 .name = name_series(chrome, value.key),
					 .thread = entry->thread,
					 .hits = 1 };

		if (value.type == TRACEPROBE_TYPE_BOOL)
			value.type = TRACEPROBE_TYPE_INT;
		if (value.type == TRACEPROBE_TYPE_NULL || value.type == TRACEPROBE_TYPE_JSON ||
		    (value.type == TRACEPROBE_TYPE_STRING &&
		     !chrome_read_number(chrome, value.value.text, &value)) ||
		    (value.type == TRACEPROBE_TYPE_DOUBLE && !__builtin_isfinite(value.value.d))) {
			chrome->bad_values++;
			continue;
		}
		value.key = TEXT("value");
		store_add_arg(store, &counter, store_pack_arg(store, &value));
		store_add(store, &counter);
	}
}

/* A flow point that follows an instant of its name and time is one event with it. */
static void add_flow(struct chrome *chrome, uint8_t kind)
{
	const struct entry *point = &chrome->event.entry;
	size_t count = chrome->store->entries.count;
	struct entry *last = count ? &chrome->store->entries.items[count - 1] : NULL;

	if (!last || last->kind != TRACEPROBE_EVENT_INSTANT || last->time_ns != point->time_ns ||
	    last->thread != point->thread || last->name != point->name || point->arg_count ||
	    last->category != point->category) {
		add_entry(chrome, kind);
		return;
	}
	last->kind = kind;
	last->id = point->id;
	last->local_id = point->local_id;
}

/* Chrome's other way to draw an arrow, from and to whole spans. */
static void add_bound_flow(struct chrome *chrome, const struct chrome_event *event)
{
	struct entry point = { .kind = TRACEPROBE_EVENT_FLOW_STEP,
			       .time_ns = event->entry.time_ns,
			       .id = event->bind_id,
			       .category = event->entry.category,
			       .name = store_text(chrome->store, TEXT("flow")),
			       .thread = event->entry.thread };

	if (event->flow_in != event->flow_out)
		point.kind =
			event->flow_in ? TRACEPROBE_EVENT_FLOW_END : TRACEPROBE_EVENT_FLOW_BEGIN;
	store_add(chrome->store, &point);
}

/* Chrome writes a span that was still open with no duration. */
static void add_span(struct chrome *chrome, struct chrome_event *event)
{
	event->entry.duration_ns = event->has_duration ? event->duration_ns : 0;
	event->entry.flags = event->has_duration ? 0 : TRACEPROBE_EVENT_UNFINISHED;
	add_entry(chrome, TRACEPROBE_EVENT_SPAN);
}

static int kind_of(char phase)
{
	static const struct {
		const char *phases;
		int kind;
	} kinds[] = {
		{ "X", TRACEPROBE_EVENT_SPAN },
		{ "B", ENTRY_BEGIN },
		{ "E", ENTRY_END },
		{ "IiR", TRACEPROBE_EVENT_INSTANT },
		{ "C", TRACEPROBE_EVENT_COUNTER },
		{ "bS", ENTRY_ASYNC_BEGIN },
		{ "eF", ENTRY_ASYNC_END },
		{ "nTp", TRACEPROBE_EVENT_ASYNC_INSTANT },
		{ "s", TRACEPROBE_EVENT_FLOW_BEGIN },
		{ "t", TRACEPROBE_EVENT_FLOW_STEP },
		{ "f", TRACEPROBE_EVENT_FLOW_END },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strchr(kinds[i].phases, phase))
			return kinds[i].kind;
	return ENTRY_DROPPED;
}

static void add_timed(struct chrome *chrome, struct chrome_event *event, uint8_t kind)
{
	event->entry.hits = 1;
	if (kind == TRACEPROBE_EVENT_SPAN)
		add_span(chrome, event);
	else if (kind == TRACEPROBE_EVENT_COUNTER)
		add_counters(chrome, &event->entry);
	else if (kind >= TRACEPROBE_EVENT_FLOW_BEGIN && kind <= TRACEPROBE_EVENT_FLOW_END)
		add_flow(chrome, kind);
	else
		add_entry(chrome, kind);
	if (event->flow_in || event->flow_out)
		add_bound_flow(chrome, event);
}

static void find_thread(struct store *store, struct chrome_event *event)
{
	size_t known = store->threads.count;
	uint32_t thread = event->entry.thread = store_thread(store, event->pid, event->tid);

	if (thread < known)
		return;
	store_name_thread(store, thread, store_text_of(store, event->tid_label));
	store_name_process(store, thread, store_text_of(store, event->pid_label));
}

void chrome_end_event(struct chrome *chrome)
{
	struct chrome_event *event = &chrome->event;
	int kind;

	/* Some tools end their list with an empty object. */
	if (!event->phase) {
		chrome->left_out[0] += event->has_fields;
		return;
	}
	chrome->event_count++;
	find_thread(chrome->store, event);
	kind = kind_of(event->phase);
	if (kind == ENTRY_DROPPED)
		chrome->left_out[(unsigned char)event->phase] +=
			event->phase != 'M' || !add_metadata(chrome, &event->entry);
	else if (!event->has_time || (event->malformed && kind == TRACEPROBE_EVENT_SPAN))
		chrome->left_out[0]++;
	else
		add_timed(chrome, event, (uint8_t)kind);
	event->phase = 0;
}
