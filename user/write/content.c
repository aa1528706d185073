#include "write/content.h"

const char *content_kind_name(enum traceprobe_event_kind kind)
{
	static const char *const names[] = { "span",	      "instant",    "counter",	 "async",
					     "async_instant", "flow_begin", "flow_step", "flow_end",
					     "state",	      "sample",	    "rename",	 "wait" };

	return names[kind];
}

struct traceprobe_text content_state_name(enum traceprobe_thread_state state)
{
	switch (state) {
	case TRACEPROBE_THREAD_RUNNING:
		return TEXT("Running");
	case TRACEPROBE_THREAD_RUNNABLE:
		return TEXT("Runnable");
	case TRACEPROBE_THREAD_BLOCKED:
		return TEXT("Blocked");
	default:
		return TEXT("Sleeping");
	}
}

static struct traceprobe_text sample_name(const struct traceprobe_event *sample)
{
	const struct traceprobe_text mark = TEXT("_[k]");

	for (uint32_t i = 0; i < sample->frame_count; i++) {
		struct traceprobe_text frame = sample->frames[i];

		if (frame.size < mark.size ||
		    memcmp(frame.data + frame.size - mark.size, mark.data, mark.size) != 0)
			return frame;
	}
	return sample->frame_count ? sample->frames[0] : TEXT("sample");
}

struct traceprobe_text content_name(const struct traceprobe_event *event)
{
	if (event->kind == TRACEPROBE_EVENT_THREAD_STATE)
		return content_state_name(event->state);
	if (event->kind == TRACEPROBE_EVENT_SAMPLE)
		return sample_name(event);
	return event->name;
}

size_t content_key_padding(const struct traceprobe_event *event, const struct traceprobe_arg *arg)
{
	size_t longest = arg->key.size;

	if (!(event->flags & TRACEPROBE_EVENT_UNFINISHED) ||
	    !text_equal(arg->key, TEXT(UNFINISHED_KEY)))
		return 0;
	for (uint32_t i = 0; i < event->arg_count; i++) {
		struct traceprobe_text key = event->args[i].key;

		if (key.size > longest && text_begins(key, arg->key) &&
		    key.data[key.size - 1] == '_')
			longest = key.size;
	}
	return longest - arg->key.size + 1;
}
