/* Undoes what our own writer does to fit events into Chrome JSON. */
#include <endian.h>
#include <math.h>

#include "decode/notice.h"
#include "decode/traceparent.h"
#include "read/chrome.h"
#include "read/decimal.h"
#include "write/content.h"
#include "write/json.h"

#define ELLIPSIS "…"
#define WAIT_FIELDS 8 /* the first arguments of a wait */

struct traceprobe_arg chrome_find_arg(const struct traceprobe_event *event,
				      struct traceprobe_text key)
{
	for (size_t i = 0; i < event->arg_count; i++)
		if (text_equal(event->args[i].key, key))
			return event->args[i];
	return (struct traceprobe_arg){ .key = key, .type = TRACEPROBE_TYPE_NULL };
}

static int64_t integer_arg(const struct traceprobe_event *event, struct traceprobe_text key)
{
	struct traceprobe_arg arg = chrome_find_arg(event, key);

	if (arg.type == TRACEPROBE_TYPE_DOUBLE && fabs(arg.value.d) <= JSON_EXACT_LIMIT)
		return (int64_t)arg.value.d;
	if (arg.type == TRACEPROBE_TYPE_STRING)
		decimal_to_whole(arg.value.text, &arg);
	return arg.type == TRACEPROBE_TYPE_INT ? arg.value.i : 0;
}

/* The mark is the last argument. */
static void restore_unfinished(struct traceprobe_event *event)
{
	const struct traceprobe_arg *last =
		event->arg_count ? &event->args[event->arg_count - 1] : NULL;

	if (last && last->type == TRACEPROBE_TYPE_BOOL && last->value.u &&
	    text_equal(last->key, TEXT(UNFINISHED_KEY))) {
		event->flags |= TRACEPROBE_EVENT_UNFINISHED;
		event->arg_count--;
	}
}

/* Moves an event from one of a thread's extra rows, if it is on that one, to the thread. */
static bool leave_row(struct store *store, struct entry *entry, struct traceprobe_event *event,
		      int32_t row)
{
	const struct traceprobe_thread *thread = &store->threads.items[entry->thread].thread;
	int64_t cpu;

	if (thread->tid <= row || integer_arg(event, TEXT("tid")) != thread->tid - row)
		return false;
	entry->thread = store_thread(store, thread->pid, thread->tid - row);
	cpu = integer_arg(event, TEXT("cpu"));
	event->cpu = cpu >= 0 && cpu < INT32_MAX ? (int32_t)cpu : -1;
	event->waker_tid = (int32_t)integer_arg(event, TEXT("waker_tid"));
	return true;
}

static bool state_find(struct traceprobe_text name, struct traceprobe_event *event)
{
	for (event->state = 0; event->state <= TRACEPROBE_THREAD_BLOCKED; event->state++)
		if (text_equal(name, content_state_name(event->state)))
			return true;
	event->state = 0;
	return false;
}

static uint32_t frames_read(const struct traceprobe_event *event, struct traceprobe_text key,
			    struct traceprobe_text *frames)
{
	struct traceprobe_arg stack = chrome_find_arg(event, key);

	return stack.type == TRACEPROBE_TYPE_JSON
		       ? json_strings(stack.value.text, frames, PACKED_MAX_FRAMES)
		       : 0;
}

static void restore_stack(struct unpacked *unpacked)
{
	struct traceprobe_event *event = &unpacked->event;

	event->frames = unpacked->frames;
	event->frame_count = frames_read(event, TEXT("stack"), unpacked->frames);
	if (event->frame_count &&
	    text_equal(event->frames[event->frame_count - 1], TEXT(CHROME_CUT_FRAME)))
		event->flags |= TRACEPROBE_EVENT_STACK_CUT;
}

static void restore_wait(struct unpacked *unpacked)
{
	struct traceprobe_event *event = &unpacked->event;
	struct traceprobe_arg state = chrome_find_arg(event, TEXT("state"));
	struct traceprobe_arg waker = chrome_find_arg(event, TEXT("waker_name"));
	static const char *const fields[WAIT_FIELDS] = { "tid",	      "cpu",	    "state",
							 "waker_tid", "waker_pid",  "waker_name",
							 "stack",     "waker_stack" };
	uint32_t count = 0;

	if (state.type == TRACEPROBE_TYPE_STRING)
		state_find(state.value.text, event);
	if (waker.type == TRACEPROBE_TYPE_STRING)
		event->waker_name = waker.value.text;
	event->waker_pid = (int32_t)integer_arg(event, TEXT("waker_pid"));
	event->waker_frames = unpacked->waker_frames;
	event->waker_frame_count = frames_read(event, TEXT("waker_stack"), unpacked->waker_frames);
	restore_stack(unpacked);
	for (uint32_t i = 0; i < event->arg_count; i++) {
		size_t field = 0;

		while (field < WAIT_FIELDS &&
		       !text_equal(event->args[i].key, text_of(fields[field])))
			field++;
		if (field == WAIT_FIELDS)
			unpacked->args[count++] = event->args[i];
	}
	event->args = unpacked->args;
	event->arg_count = count;
}

/* States and waits are written 1 ns short, so that neighbours do not touch. */
static void restore_span(struct store *store, struct entry *entry, struct unpacked *unpacked)
{
	struct traceprobe_event *event = &unpacked->event;
	bool is_on_row = store->threads.items[entry->thread].thread.tid > JSON_STATE_ROW;

	restore_unfinished(event);
	if (is_on_row && leave_row(store, entry, event, JSON_WAIT_ROW)) {
		event->kind = TRACEPROBE_EVENT_WAIT;
		restore_wait(unpacked);
	} else if (is_on_row && state_find(event->name, event) &&
		   leave_row(store, entry, event, JSON_STATE_ROW)) {
		event->kind = TRACEPROBE_EVENT_THREAD_STATE;
		event->arg_count = 0;
	} else {
		event->hits = event->flags & TRACEPROBE_EVENT_UNFINISHED ? 1 : 2;
		return;
	}
	entry->kind = (uint8_t)event->kind;
	entry->duration_ns++;
}

static bool hex_field(const struct chrome_object *object, enum chrome_field field, void *bytes,
		      size_t size)
{
	struct traceprobe_text text = chrome_field(object, field)->text;

	return text.size == 2 * size && hex_read(text.data, bytes, size);
}

static void restore_ids(const struct chrome_object *object, bool is_span,
			struct traceprobe_event *event)
{
	uint64_t span_id = 0, parent_id = 0;
	uint8_t trace_id[sizeof(event->trace_id)];

	if (!hex_field(object, FIELD_TRACE_ID, trace_id, sizeof(trace_id)) ||
	    (is_span && (!hex_field(object, FIELD_SPAN_ID, &span_id, sizeof(span_id)) || !span_id)))
		return;
	event->span_id = be64toh(span_id);
	memcpy(event->trace_id, trace_id, sizeof(trace_id));
	if (hex_field(object, FIELD_PARENT_ID, &parent_id, sizeof(parent_id)))
		event->parent_id = be64toh(parent_id);
	event->flags |= TRACEPROBE_EVENT_LINKED;
	if (text_equal(chrome_field(object, FIELD_REMOTE_PARENT)->text, TEXT("true")))
		event->flags |= TRACEPROBE_EVENT_REMOTE_PARENT;
}

void chrome_restore_event(struct chrome *chrome, struct entry *entry, struct unpacked *unpacked)
{
	struct traceprobe_event *event = &unpacked->event;

	if (entry->kind == TRACEPROBE_EVENT_SPAN)
		restore_span(chrome->store, entry, unpacked);
	if (entry->kind == TRACEPROBE_EVENT_SPAN || entry->kind == ENTRY_ASYNC_BEGIN)
		restore_ids(&chrome->object, true, event);
	else if (entry->kind == TRACEPROBE_EVENT_INSTANT ||
		 entry->kind == TRACEPROBE_EVENT_ASYNC_INSTANT)
		restore_ids(&chrome->object, false, event);
	if (entry->kind == ENTRY_ASYNC_END)
		restore_unfinished(event);
	/* The span that they make will stand for them. */
	if (entry->kind >= ENTRY_BEGIN)
		event->hits = 0;
	if (entry->kind != TRACEPROBE_EVENT_INSTANT)
		return;
	if (leave_row(chrome->store, entry, event, JSON_SAMPLE_ROW)) {
		event->kind = entry->kind = TRACEPROBE_EVENT_SAMPLE;
		restore_stack(unpacked);
		event->arg_count = 0;
	} else if (text_equal(event->category, TEXT("traceprobe"))) {
		event->flags |= TRACEPROBE_EVENT_NOTICE;
		event->hits = 0;
		if (notice_named(event->name) == TRACEPROBE_NOTICE_LOST)
			chrome->noticed_lost += (uint64_t)integer_arg(event, TEXT("events"));
	}
}

/* Only the exact spelling counts, so that the value is written again as it was. */
static bool is_pointer(struct traceprobe_text text, uint64_t *value)
{
	if (!hex_to_integer(text, value) || (text.data[2] == '0' && text.size > 3))
		return false;
	for (size_t i = 2; i < text.size; i++)
		if (text.data[i] >= 'A' && text.data[i] <= 'F')
			return false;
	return true;
}

static bool is_big_integer(struct traceprobe_text text, struct traceprobe_arg *arg)
{
	return decimal_to_integer(text, arg) &&
	       (arg->type == TRACEPROBE_TYPE_UINT || arg->value.i > JSON_EXACT_LIMIT ||
		arg->value.i < -JSON_EXACT_LIMIT);
}

static bool is_not_finite(struct traceprobe_text text, double *value)
{
	*value = text_equal(text, TEXT("NaN"))	       ? NAN
		 : text_equal(text, TEXT("Infinity"))  ? INFINITY
		 : text_equal(text, TEXT("-Infinity")) ? -INFINITY
						       : 0;
	return !isfinite(*value);
}

static void restore_type(struct traceprobe_arg *arg)
{
	const struct traceprobe_text ellipsis = TEXT(ELLIPSIS), text = arg->value.text;
	struct traceprobe_arg typed = { .type = TRACEPROBE_TYPE_STRING };

	if (is_pointer(text, &typed.value.u)) {
		typed.type = TRACEPROBE_TYPE_POINTER;
	} else if (is_not_finite(text, &typed.value.d)) {
		typed.type = TRACEPROBE_TYPE_DOUBLE;
	} else if (text_equal(text, TEXT(UNREADABLE_TEXT))) {
		typed.type = TRACEPROBE_TYPE_UNREADABLE;
	} else if (!is_big_integer(text, &typed)) {
		if (text.size >= ellipsis.size &&
		    !memcmp(text.data + text.size - ellipsis.size, ELLIPSIS, ellipsis.size)) {
			arg->type = TRACEPROBE_TYPE_CUT_STRING;
			arg->value.text.size -= ellipsis.size;
		}
		return;
	}
	arg->type = typed.type;
	arg->value = typed.value;
}

void chrome_restore_types(struct unpacked *unpacked)
{
	for (uint32_t i = 0; i < unpacked->event.arg_count; i++)
		if (unpacked->args[i].type == TRACEPROBE_TYPE_STRING)
			restore_type(&unpacked->args[i]);
}
