#include <stdio.h>
#include <xxhash.h>

#include "decode/span_ids.h"
#include "read/chrome.h"
#include "read/decimal.h"
#include "support/cleanup.h"
#include "write/arrows.h"
#include "write/content.h"

/* Pids and tids that are words, or too large, become numbers from here up. */
#define FIRST_INVENTED_ID 140000001U
/* In an entry's `pair`, this sets an async span's apart from a thread's number. */
#define ASYNC_PAIR (UINT64_C(1) << 63)

static struct traceprobe_text text_field(const struct chrome *chrome, enum chrome_field field)
{
	const struct json_value *value = chrome_field(&chrome->object, field);

	return value->type == VALUE_NULL ? TEXT("") : value->text;
}

static uint64_t text_hash(struct traceprobe_text text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text.data, text.size, seed);
}

static uint64_t id_field(const struct chrome *chrome, enum chrome_field field)
{
	struct traceprobe_text text = text_field(chrome, field);
	struct traceprobe_arg number;

	if (hex_to_integer(text, &number.value.u) || decimal_to_whole(text, &number))
		return number.value.u;
	return text.size ? UINT64_C(1) << 62 | text_hash(text, 0) >> 16 : 0;
}

/* Leaves in `name` the field's text, if it is no small number. */
static int32_t task_field(struct chrome *chrome, enum chrome_field field,
			  struct traceprobe_text *name)
{
	struct traceprobe_text text = text_field(chrome, field);
	struct traceprobe_arg number;
	uint32_t index = 0;

	if (!text.size)
		return 0;
	if (decimal_to_whole(text, &number) && number.type == TRACEPROBE_TYPE_INT &&
	    number.value.i == (int32_t)number.value.i)
		return (int32_t)number.value.i;
	*name = text;
	if (!numbering_add(&chrome->task_names, text.data, text.size, &index))
		chrome->store->errnum = ENOMEM;
	return (int32_t)(FIRST_INVENTED_ID + index);
}

/* The format's list of samples gives no pids. */
static uint32_t thread_find(struct chrome *chrome, char phase)
{
	struct traceprobe_thread names = { 0 };
	int32_t pid = task_field(chrome, FIELD_PID, &names.process_name);
	int32_t tid = task_field(chrome, FIELD_TID, &names.name), *known_pid;
	size_t known = chrome->store->threads.count;
	uint32_t thread;

	if (phase == 'P' && !chrome_field(&chrome->object, FIELD_PID)->type &&
	    (known_pid = intern_get(&chrome->pids_by_tid, INTERN_KEY(tid)).record))
		pid = *known_pid;
	thread = store_thread(chrome->store, pid, tid);
	if (thread < known)
		return thread;
	store_name(chrome->store, thread, &names);
	if (!intern_is_full(&chrome->pids_by_tid) &&
	    (known_pid = intern_get(&chrome->pids_by_tid, INTERN_KEY(tid)).record))
		*known_pid = pid;
	return thread;
}

static struct traceprobe_text text_arg(const struct traceprobe_event *event,
				       struct traceprobe_text key)
{
	struct traceprobe_arg arg = chrome_find_arg(event, key);

	return arg.type == TRACEPROBE_TYPE_STRING ? arg.value.text : TEXT("");
}

/* Other metadata, such as versions and the order of rows, tells of no event. */
static void metadata_add(struct chrome *chrome, uint32_t thread,
			 const struct traceprobe_event *event)
{
	struct traceprobe_thread names = { 0 };

	if (text_equal(event->name, TEXT("thread_name"))) {
		names.name = text_arg(event, TEXT("name"));
	} else if (text_equal(event->name, TEXT("process_name"))) {
		names.process_name = text_arg(event, TEXT("name"));
		names.cgroup = text_arg(event, TEXT("cgroup"));
		names.container_id = text_arg(event, TEXT("container_id"));
	}
	store_name(chrome->store, thread, &names);
	chrome_take_summary_line(chrome, event);
}

/* What an async span's or a flow's id is unique in, beside its name. A plain id is global. */
static uint32_t scope_of(const struct chrome *chrome, const struct entry *entry)
{
	uint32_t process = chrome->store->threads.items[entry->thread].process;

	return (uint32_t)text_hash(text_field(chrome, FIELD_SCOPE),
				   chrome->object.has_local_id ? process + UINT64_C(1) : 0);
}

/* Only the file's order says how edges and instants of one time nest, so they go together. */
static void entry_add(struct chrome *chrome, struct entry entry,
		      const struct traceprobe_event *event)
{
	struct store *store = chrome->store;
	bool *has_edges = &store->threads.items[entry.thread].has_edges;
	bool is_edge = entry.kind == ENTRY_BEGIN || entry.kind == ENTRY_END;
	bool is_async = entry.kind == ENTRY_ASYNC_BEGIN || entry.kind == ENTRY_ASYNC_END;
	bool is_point = entry.kind == TRACEPROBE_EVENT_INSTANT || kind_is_flow(entry.kind);

	*has_edges |= is_edge;
	if (is_async)
		entry.pair = ASYNC_PAIR |
			     text_hash(event->name,
				       text_hash(event->category,
						 id_mix(entry.id) + scope_of(chrome, &entry)));
	else if (is_edge || (is_point && *has_edges))
		entry.pair = entry.thread;
	if (entry.kind == TRACEPROBE_EVENT_INSTANT)
		chrome->latest_instant = text_hash(event->name, text_hash(event->category, 0));
	store_add(store,
		  is_async || is_edge || (is_point && *has_edges) ? &store->unready
								  : &store->events,
		  entry, event);
}

/* A series is named "name", "name.series" or "name[id].series". */
static void counter_add(struct chrome *chrome, struct entry entry, struct traceprobe_event event,
			struct traceprobe_arg value)
{
	bool is_plain = text_equal(value.key, TEXT("value"));
	char id[sizeof("[]") + 20] = "";
	AUTO_FREE char *joined = NULL;

	/* We write a track as the id, to keep it apart in viewers. */
	if (chrome_field(&chrome->object, FIELD_ID)->type && !event.track.size)
		snprintf(id, sizeof(id), "[%llu]", (unsigned long long)id_field(chrome, FIELD_ID));
	if (*id || !is_plain) {
		int size = asprintf(&joined, "%.*s%s%s%.*s", (int)event.name.size, event.name.data,
				    id, is_plain ? "" : ".", is_plain ? 0 : (int)value.key.size,
				    value.key.data);

		if (size < 0) {
			joined = NULL;
			chrome->store->errnum = ENOMEM;
			return;
		}
		event.name = (struct traceprobe_text){ joined, (size_t)size };
	}
	value.key = TEXT("value");
	event.args = &value;
	event.arg_count = 1;
	entry_add(chrome, entry, &event);
}

/* Each argument of a counter is a series of its own. */
static void counters_add(struct chrome *chrome, struct entry entry,
			 const struct traceprobe_event *event)
{
	chrome->bad_values += !event->arg_count;
	for (size_t i = 0; i < event->arg_count; i++) {
		struct traceprobe_arg value = event->args[i];

		if (value.type == TRACEPROBE_TYPE_BOOL)
			value.type = TRACEPROBE_TYPE_INT;
		if (value.type == TRACEPROBE_TYPE_NULL || value.type == TRACEPROBE_TYPE_JSON ||
		    (value.type == TRACEPROBE_TYPE_STRING &&
		     !chrome_read_number(chrome, value.value.text, &value)) ||
		    (value.type == TRACEPROBE_TYPE_DOUBLE && !__builtin_isfinite(value.value.d)))
			chrome->bad_values++;
		else
			counter_add(chrome, entry, *event, value);
	}
}

/* A flow point that follows an instant of its name and time is one event with it. */
static void flow_add(struct chrome *chrome, struct entry point,
		     const struct traceprobe_event *event)
{
	struct entry *last = chrome->store->latest;

	point.scope = scope_of(chrome, &point);
	if (!last || last->kind != TRACEPROBE_EVENT_INSTANT || last->time_ns != point.time_ns ||
	    last->thread != point.thread || event->arg_count ||
	    chrome->latest_instant != text_hash(event->name, text_hash(event->category, 0))) {
		entry_add(chrome, point, event);
		return;
	}
	last->kind = point.kind;
	last->id = point.id;
	last->scope = point.scope;
}

/* Chrome's other way to draw an arrow, from and to whole spans. */
static void bound_flow_add(struct chrome *chrome, const struct entry *entry,
			   struct traceprobe_text category)
{
	bool comes_in = json_value_is_true(chrome_field(&chrome->object, FIELD_FLOW_IN));
	bool goes_out = json_value_is_true(chrome_field(&chrome->object, FIELD_FLOW_OUT));
	struct entry point = { .time_ns = entry->time_ns, .thread = entry->thread };

	if (!comes_in && !goes_out)
		return;
	point.id = id_field(chrome, FIELD_BIND_ID);
	point.kind = !comes_in	? TRACEPROBE_EVENT_FLOW_BEGIN
		     : goes_out ? TRACEPROBE_EVENT_FLOW_STEP
				: TRACEPROBE_EVENT_FLOW_END;
	entry_add(chrome, point,
		  &(struct traceprobe_event){ .category = category, .name = TEXT("flow") });
}

/* Clang ends with a row for each kind of work, whose one span is the sum of that kind's. */
static bool is_clang_total(const struct entry *entry, const struct traceprobe_event *event)
{
	return !entry->time_ns && text_begins(event->name, TEXT("Total ")) &&
	       chrome_find_arg(event, TEXT("avg ms")).type != TRACEPROBE_TYPE_NULL;
}

/* Chrome writes a span that was still open with no duration. False if it is malformed. */
static bool duration_read(const struct chrome *chrome, struct entry *entry,
			  struct traceprobe_event *event)
{
	const struct json_value *duration = chrome_field(&chrome->object, FIELD_DUR);

	entry->duration_ns = -1;
	if (duration->type > VALUE_NULL && !chrome_read_time(duration, &entry->duration_ns))
		return false;
	if (entry->duration_ns < 0) {
		entry->duration_ns = 0;
		event->flags = TRACEPROBE_EVENT_UNFINISHED;
	}
	return true;
}

static int kind_of(char phase)
{
	static const struct {
		const char *phases;
		int kind;
	} kinds[] = {
		{ "X", TRACEPROBE_EVENT_SPAN },
		{ "IiR", TRACEPROBE_EVENT_INSTANT },
		{ "B", ENTRY_BEGIN },
		{ "E", ENTRY_END },
		{ "C", TRACEPROBE_EVENT_COUNTER },
		{ "bS", ENTRY_ASYNC_BEGIN },
		{ "eF", ENTRY_ASYNC_END },
		{ "nTp", TRACEPROBE_EVENT_ASYNC_INSTANT },
		{ "s", TRACEPROBE_EVENT_FLOW_BEGIN },
		{ "t", TRACEPROBE_EVENT_FLOW_STEP },
		{ "f", TRACEPROBE_EVENT_FLOW_END },
		{ "P", TRACEPROBE_EVENT_SAMPLE },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strchr(kinds[i].phases, phase))
			return kinds[i].kind;
	return -1;
}

static void timed_add(struct chrome *chrome, struct entry entry, struct unpacked *unpacked)
{
	const struct traceprobe_event *event = &unpacked->event;

	if (entry.kind == TRACEPROBE_EVENT_COUNTER) {
		counters_add(chrome, entry, event);
		return;
	}
	if (entry.kind >= ENTRY_ASYNC_BEGIN || (entry.kind >= TRACEPROBE_EVENT_ASYNC_INSTANT &&
						entry.kind <= TRACEPROBE_EVENT_FLOW_END))
		entry.id = id_field(chrome, FIELD_ID);
	chrome_restore_event(chrome, &entry, unpacked);
	if (kind_is_flow(entry.kind))
		flow_add(chrome, entry, event);
	else
		entry_add(chrome, entry, event);
	bound_flow_add(chrome, &entry, event->category);
}

void chrome_add_event(struct chrome *chrome)
{
	static const struct traceprobe_event blank = { .hits = 1 };
	struct unpacked *unpacked = chrome->unpacked;
	struct traceprobe_event *event = &unpacked->event;
	char phase = chrome_phase(&chrome->object);
	int kind = phase ? kind_of(phase) : -1;
	struct entry entry = { .kind = (uint8_t)kind };

	/* Some tools end their list with an empty object. */
	if (!phase) {
		if (chrome->object.has_members)
			chrome_count_malformed(chrome);
		return;
	}
	chrome->event_count++;
	*event = blank;
	event->category = text_field(chrome, FIELD_CAT);
	event->name = text_field(chrome, FIELD_NAME);
	event->track = text_field(chrome, FIELD_TRACK);
	event->args = chrome->object.args;
	event->arg_count = chrome->object.arg_count;
	entry.thread = thread_find(chrome, phase);
	if (phase == 'M')
		metadata_add(chrome, entry.thread, event);
	else if (kind < 0 || (phase == 'P' && !chrome_take_stack(chrome, &entry, unpacked)))
		chrome->left_out[(uint8_t)phase]++;
	else if (!chrome_read_time(chrome_field(&chrome->object, FIELD_TS), &entry.time_ns) ||
		 (phase == 'X' && !duration_read(chrome, &entry, event)))
		chrome_count_malformed(chrome);
	else if (!text_equal(event->category, TEXT(ARROW_CATEGORY)) &&
		 !is_clang_total(&entry, event))
		timed_add(chrome, entry, unpacked);
}
