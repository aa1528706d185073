/* What every format needs to know about an event, whatever it makes of it. */
#pragma once

#include "decode/sink.h"
#include "support/text.h"
#include "write/escape.h"

#define UNREADABLE_TEXT "<unreadable>"
#define UNFINISHED_KEY "unfinished"

static inline size_t content_thread_size(const struct traceprobe_thread *thread)
{
	return thread->name.size + thread->process_name.size + thread->cgroup.size +
	       thread->container_id.size;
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

static inline bool content_has_stack(const struct traceprobe_event *event)
{
	return event->kind == TRACEPROBE_EVENT_SAMPLE || event->kind == TRACEPROBE_EVENT_WAIT;
}

/* The time since 1970. A trace that does not know its date begins then. */
static inline uint64_t content_wall_ns(const struct trace_summary *summary, uint64_t time_ns)
{
	return summary->origin_wall_ns + (time_ns - summary->origin_ns);
}

static inline struct traceprobe_text content_host(const struct trace_summary *summary)
{
	return (struct traceprobe_text){ summary->host,
					 strnlen(summary->host, sizeof(summary->host)) };
}

/* Room for the event in any format: each of its texts escaped twice, and the syntax around them. */
static inline size_t content_bound(const struct traceprobe_event *event)
{
	size_t size = event->category.size + event->name.size + event->track.size +
		      content_thread_size(event->thread);
	size_t items = event->arg_count;

	for (uint32_t i = 0; i < event->arg_count; i++) {
		const struct traceprobe_arg *arg = &event->args[i];

		size += arg->key.size + (arg_has_text(arg) ? arg->value.text.size : 0);
	}
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		size += content_thread_size(content_end_thread(event));
	if (content_has_stack(event)) {
		items += (size_t)event->frame_count + event->waker_frame_count;
		size += event->waker_name.size;
		for (uint32_t i = 0; i < event->frame_count; i++)
			size += event->frames[i].size;
		for (uint32_t i = 0; i < event->waker_frame_count; i++)
			size += event->waker_frames[i].size;
	}
	return size * 2 * ESCAPE_GROWTH + items * 128 + 2048;
}

static inline bool content_has_duration(const struct traceprobe_event *event)
{
	return event->kind == TRACEPROBE_EVENT_SPAN || event->kind == TRACEPROBE_EVENT_ASYNC_SPAN ||
	       event->kind == TRACEPROBE_EVENT_THREAD_STATE || event->kind == TRACEPROBE_EVENT_WAIT;
}

static inline bool content_has_id(const struct traceprobe_event *event)
{
	return event->kind >= TRACEPROBE_EVENT_ASYNC_SPAN &&
	       event->kind <= TRACEPROBE_EVENT_FLOW_END;
}

static inline bool content_has_cpu(const struct traceprobe_event *event)
{
	return event->kind == TRACEPROBE_EVENT_THREAD_STATE || content_has_stack(event);
}

/* "Running", "Runnable", "Sleeping" or "Blocked". */
struct traceprobe_text content_state_name(enum traceprobe_thread_state state);

/* One word. */
const char *content_kind_name(enum traceprobe_event_kind kind);

/* The event's name, which for a state is "Running" or the like, and for a sample its innermost
 * function outside the kernel. */
struct traceprobe_text content_name(const struct traceprobe_event *event);

/*
 * How many underscores to add to this argument's key. One is needed where the program's own key
 * would clash with the mark on an unfinished span, and more while it then clashes with another.
 */
size_t content_key_padding(const struct traceprobe_event *event, const struct traceprobe_arg *arg);
