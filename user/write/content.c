#include "write/content.h"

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

struct traceprobe_text content_sample_name(const struct traceprobe_event *event)
{
	return event->frame_count ? event->frames[0] : TEXT("sample");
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
