/* Undoes what our own writer does to fit events into Chrome JSON. */
#include <math.h>
#include <yajl/yajl_parse.h>

#include "read/chrome.h"
#include "read/decimal.h"
#include "write/content.h"
#include "write/json.h"

#define ELLIPSIS "…"

struct stack_reader {
	struct store *store;
	struct entry *sample;
};

static int64_t integer_arg(const struct store *store, const struct entry *entry,
			   struct traceprobe_text key)
{
	struct traceprobe_arg arg = store_find_arg(store, entry, key);

	if (arg.type == TRACEPROBE_TYPE_DOUBLE && fabs(arg.value.d) <= JSON_EXACT_LIMIT)
		return (int64_t)arg.value.d;
	if (arg.type == TRACEPROBE_TYPE_STRING)
		decimal_to_whole(arg.value.text, &arg);
	return arg.type == TRACEPROBE_TYPE_INT ? arg.value.i : 0;
}

/* The mark is the last argument. */
static void restore_unfinished(const struct store *store, struct entry *entry)
{
	const struct entry_arg *last;

	if (!entry->arg_count)
		return;
	last = &store->args.items[entry->first_arg + entry->arg_count - 1];
	if (last->type == TRACEPROBE_TYPE_BOOL && last->bits &&
	    text_equal(store_text_of(store, last->key), TEXT(UNFINISHED_KEY))) {
		entry->flags |= TRACEPROBE_EVENT_UNFINISHED;
		entry->arg_count--;
	}
}

/* Moves an event from a thread's row of states or samples, if it is on one, to the thread. */
static bool leave_row(struct store *store, struct entry *entry, int32_t row)
{
	struct traceprobe_thread thread = store->threads.items[entry->thread].thread;

	if (thread.tid <= row || integer_arg(store, entry, TEXT("tid")) != thread.tid - row)
		return false;
	entry->thread = store_thread(store, thread.pid, thread.tid - row);
	entry->cpu = (int32_t)integer_arg(store, entry, TEXT("cpu"));
	entry->waker_tid = (int32_t)integer_arg(store, entry, TEXT("waker_tid"));
	return true;
}

static bool restore_state(struct store *store, struct entry *entry)
{
	struct traceprobe_text name = store_text_of(store, entry->name);

	if (store->threads.items[entry->thread].thread.tid <= JSON_STATE_ROW)
		return false;
	for (int state = 0; state <= TRACEPROBE_THREAD_BLOCKED; state++) {
		if (text_equal(name, content_state_name(state)) &&
		    leave_row(store, entry, JSON_STATE_ROW)) {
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

	store_add_frame(reader->store, reader->sample,
			(struct traceprobe_text){ (const char *)name, size });
	return 1;
}

static void restore_sample(struct store *store, struct entry *entry)
{
	static const yajl_callbacks callbacks = { .yajl_string = on_frame };
	struct traceprobe_arg stack = store_find_arg(store, entry, TEXT("stack"));
	struct stack_reader reader = { store, entry };
	yajl_handle parser = yajl_alloc(&callbacks, NULL, &reader);

	entry->kind = TRACEPROBE_EVENT_SAMPLE;
	entry->arg_count = 0;
	store->exhausted |= !parser;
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
	const struct store *store = chrome->store;

	entry->flags |= TRACEPROBE_EVENT_NOTICE;
	entry->hits = 0;
	if (text_equal(store_text_of(store, entry->name), TEXT("lost")))
		chrome->noticed_lost += (uint64_t)integer_arg(store, entry, TEXT("events"));
}

void chrome_restore_event(struct chrome *chrome, struct entry *entry)
{
	struct store *store = chrome->store;

	if (entry->kind == TRACEPROBE_EVENT_SPAN && !restore_state(store, entry)) {
		restore_unfinished(store, entry);
		entry->hits = entry->flags & TRACEPROBE_EVENT_UNFINISHED ? 1 : 2;
	} else if (entry->kind == ENTRY_ASYNC_END) {
		restore_unfinished(store, entry);
	} else if (entry->kind == TRACEPROBE_EVENT_INSTANT) {
		if (leave_row(store, entry, JSON_SAMPLE_ROW))
			restore_sample(store, entry);
		else if (text_equal(store_text_of(store, entry->category), TEXT("traceprobe")))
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

void chrome_restore_types(struct store *store)
{
	ARRAY_EACH(arg, store->args)
		if (arg->type == TRACEPROBE_TYPE_STRING)
			restore_type(arg, store_unpack_arg(store, *arg).value.text);
}
