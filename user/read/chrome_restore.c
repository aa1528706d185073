/* Undoes what our own writer does to fit events into Chrome JSON. */
#include <math.h>
#include <yajl/yajl_parse.h>

#include "read/chrome.h"
#include "read/decimal.h"
#include "write/content.h"
#include "write/json.h"

#define ELLIPSIS "…"
#define EXACT_LIMIT (INT64_C(1) << 53)

struct stack_reader {
	struct timeline *timeline;
	struct entry *sample;
};

static int64_t integer_arg(const struct timeline *timeline, const struct entry *entry,
			   struct traceprobe_text key)
{
	struct traceprobe_arg arg = timeline_find_arg(timeline, entry, key);

	if (arg.type == TRACEPROBE_TYPE_DOUBLE && fabs(arg.value.d) <= EXACT_LIMIT)
		return (int64_t)arg.value.d;
	if (arg.type == TRACEPROBE_TYPE_STRING)
		decimal_to_whole(arg.value.text, &arg);
	return arg.type == TRACEPROBE_TYPE_INT ? arg.value.i : 0;
}

/* The mark is the last argument. */
static void restore_unfinished(const struct timeline *timeline, struct entry *entry)
{
	const struct entry_arg *last;

	if (!entry->arg_count)
		return;
	last = &timeline->args.items[entry->first_arg + entry->arg_count - 1];
	if (last->type == TRACEPROBE_TYPE_BOOL && last->bits &&
	    text_equal(timeline_text_of(timeline, last->key), TEXT(UNFINISHED_KEY))) {
		entry->flags |= TRACEPROBE_EVENT_UNFINISHED;
		entry->arg_count--;
	}
}

/* Moves an event from a thread's row of states or samples, if it is on one, to the thread. */
static bool leave_row(struct timeline *timeline, struct entry *entry, int32_t row)
{
	struct traceprobe_thread thread = timeline->threads.items[entry->thread].thread;

	if (thread.tid <= row || integer_arg(timeline, entry, TEXT("tid")) != thread.tid - row)
		return false;
	entry->thread = timeline_thread(timeline, thread.pid, thread.tid - row);
	entry->cpu = (int32_t)integer_arg(timeline, entry, TEXT("cpu"));
	entry->waker_tid = (int32_t)integer_arg(timeline, entry, TEXT("waker_tid"));
	return true;
}

static bool restore_state(struct timeline *timeline, struct entry *entry)
{
	struct traceprobe_text name = timeline_text_of(timeline, entry->name);

	if (timeline->threads.items[entry->thread].thread.tid <= JSON_STATE_ROW)
		return false;
	for (int state = 0; state <= TRACEPROBE_THREAD_BLOCKED; state++) {
		if (text_equal(name, content_state_name(state)) &&
		    leave_row(timeline, entry, JSON_STATE_ROW)) {
			entry->kind = TRACEPROBE_EVENT_THREAD_STATE;
			entry->state = (uint8_t)state;
			entry->duration_ns++;
			entry->arg_count = 0;
			return true;
		}
	}
	return false;
}

static int on_frame(void *context, const unsigned char *name, size_t size)
{
	const struct stack_reader *reader = context;

	timeline_add_frame(reader->timeline, reader->sample,
			   (struct traceprobe_text){ (const char *)name, size });
	return 1;
}

static void restore_sample(struct timeline *timeline, struct entry *entry)
{
	static const yajl_callbacks callbacks = { .yajl_string = on_frame };
	struct traceprobe_arg stack = timeline_find_arg(timeline, entry, TEXT("stack"));
	struct stack_reader reader = { timeline, entry };
	yajl_handle parser = yajl_alloc(&callbacks, NULL, &reader);

	entry->kind = TRACEPROBE_EVENT_SAMPLE;
	entry->arg_count = 0;
	timeline->exhausted |= !parser;
	if (!parser)
		return;
	yajl_config(parser, yajl_dont_validate_strings, 1);
	if (stack.type == TRACEPROBE_TYPE_JSON)
		yajl_parse(parser, (const unsigned char *)stack.value.text.data,
			   stack.value.text.size);
	yajl_free(parser);
}

static void restore_notice(struct chrome *chrome, struct entry *entry)
{
	const struct timeline *timeline = chrome->timeline;

	entry->flags |= TRACEPROBE_EVENT_NOTICE;
	entry->hits = 0;
	if (text_equal(timeline_text_of(timeline, entry->name), TEXT("lost")))
		chrome->noticed_lost += (uint64_t)integer_arg(timeline, entry, TEXT("events"));
}

void chrome_restore_event(struct chrome *chrome, struct entry *entry)
{
	struct timeline *timeline = chrome->timeline;

	if (entry->kind == TRACEPROBE_EVENT_SPAN && !restore_state(timeline, entry)) {
		restore_unfinished(timeline, entry);
		entry->hits = entry->flags & TRACEPROBE_EVENT_UNFINISHED ? 1 : 2;
	} else if (entry->kind == ENTRY_ASYNC_END) {
		restore_unfinished(timeline, entry);
	} else if (entry->kind == TRACEPROBE_EVENT_INSTANT) {
		if (leave_row(timeline, entry, JSON_SAMPLE_ROW))
			restore_sample(timeline, entry);
		else if (text_equal(timeline_text_of(timeline, entry->category),
				    TEXT("traceprobe")))
			restore_notice(chrome, entry);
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
	       (arg->type == TRACEPROBE_TYPE_UINT || arg->value.i > EXACT_LIMIT ||
		arg->value.i < -EXACT_LIMIT);
}

static bool is_not_finite(struct traceprobe_text text, double *value)
{
	*value = text_equal(text, TEXT("NaN"))	       ? NAN
		 : text_equal(text, TEXT("Infinity"))  ? INFINITY
		 : text_equal(text, TEXT("-Infinity")) ? -INFINITY
						       : 0;
	return !isfinite(*value);
}

static void restore_type(struct entry_arg *arg, struct traceprobe_text text)
{
	const struct traceprobe_text ellipsis = TEXT(ELLIPSIS);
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
			arg->size -= ellipsis.size;
		}
		return;
	}
	arg->type = typed.type;
	arg->bits = typed.value.u;
}

void chrome_restore_types(struct timeline *timeline)
{
	ARRAY_EACH(arg, timeline->args)
		if (arg->type == TRACEPROBE_TYPE_STRING)
			restore_type(arg, timeline_unpack_arg(timeline, *arg).value.text);
}
