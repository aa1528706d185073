/* What every format needs to know about an event, whatever it makes of it. */
#pragma once

#include "support/text.h"
#include "write/escape.h"

#define UNREADABLE_TEXT "<unreadable>"
#define UNFINISHED_KEY "unfinished"

static inline size_t content_thread_size(const struct traceprobe_thread *thread)
{
	return thread->name.size + thread->process_name.size;
}

static inline const struct traceprobe_thread *
content_end_thread(const struct traceprobe_event *event)
{
	return event->end_thread ? event->end_thread : event->thread;
}

/* How many of an async span's arguments came with its begin. */
static inline uint32_t content_begin_arg_count(const struct traceprobe_event *event)
{
	return event->end_arg_count < event->arg_count ? event->arg_count - event->end_arg_count
						       : 0;
}

/* Room for the event in any format: each of its texts escaped twice, and the syntax around them. */
static inline size_t content_bound(const struct traceprobe_event *event)
{
	size_t size = event->category.size + event->name.size + content_thread_size(event->thread);
	size_t items = event->arg_count;

	for (uint32_t i = 0; i < event->arg_count; i++) {
		const struct traceprobe_arg *arg = &event->args[i];

		size += arg->key.size + (arg_has_text(arg) ? arg->value.text.size : 0);
	}
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		size += content_thread_size(content_end_thread(event));
	if (event->kind == TRACEPROBE_EVENT_SAMPLE) {
		items += event->frame_count;
		for (uint32_t i = 0; i < event->frame_count; i++)
			size += event->frames[i].size;
	}
	return size * 2 * ESCAPE_GROWTH + items * 128 + 2048;
}

static inline bool content_has_duration(const struct traceprobe_event *event)
{
	return event->kind == TRACEPROBE_EVENT_SPAN || event->kind == TRACEPROBE_EVENT_ASYNC_SPAN ||
	       event->kind == TRACEPROBE_EVENT_THREAD_STATE;
}

static inline bool content_has_id(const struct traceprobe_event *event)
{
	return event->kind >= TRACEPROBE_EVENT_ASYNC_SPAN &&
	       event->kind <= TRACEPROBE_EVENT_FLOW_END;
}

static inline bool content_has_cpu(const struct traceprobe_event *event)
{
	return event->kind == TRACEPROBE_EVENT_THREAD_STATE ||
	       event->kind == TRACEPROBE_EVENT_SAMPLE;
}

/* "Running", "Runnable", "Sleeping" or "Blocked". */
struct traceprobe_text content_state_name(enum traceprobe_thread_state state);

/* One word, for any kind before RENAME. */
const char *content_kind_name(enum traceprobe_event_kind kind);

/* The event's name, which for a state is "Running" or the like, and for a sample its function. */
struct traceprobe_text content_name(const struct traceprobe_event *event);

/*
 * How many underscores to add to this argument's key. One is needed where the program's own key
 * would clash with the mark on an unfinished span, and more while it then clashes with another.
 */
size_t content_key_padding(const struct traceprobe_event *event, const struct traceprobe_arg *arg);
