#include "session/listeners.h"

#include "support/error.h"

/* Notices and new names have no site, and concern every listener. */
static bool listener_wants(struct listener *listener, const struct traceprobe_event *event)
{
	uint8_t *verdict;

	if (!listener->filter || !event->site)
		return true;
	if (!ARRAY_RESERVE(listener->verdicts, event->site->id + 1))
		return filter_selects(listener->filter, event->category, FILTER_RECORDED);
	verdict = &listener->verdicts.items[event->site->id];
	if (!*verdict)
		*verdict = 1 + filter_selects(listener->filter, event->category, FILTER_RECORDED);
	return *verdict - 1;
}

static void listeners_event(struct sink *sink, const struct traceprobe_event *event)
{
	ARRAY_EACH(listener, SINK_OWNER(sink, struct listeners)->list)
		if (listener_wants(listener, event))
			listener->on_event(listener->context, event);
}

int listeners_add(struct listeners *listeners, const char *filter, traceprobe_event_fn *on_event,
		  void *context, struct traceprobe_error *error)
{
	struct listener listener = { .on_event = on_event, .context = context };

	if (!on_event)
		return error_usage(error, "a listener needs a function to call");
	if (filter && !(listener.filter = filter_parse(filter, error)))
		return -error->errnum;
	listeners->sink.event = listeners_event;
	if (ARRAY_PUSH(listeners->list, listener))
		return 0;
	filter_free(listener.filter);
	return error_no_memory(error);
}

void listeners_free(struct listeners *listeners)
{
	ARRAY_EACH(listener, listeners->list) {
		filter_free(listener->filter);
		free(listener->verdicts.items);
	}
	free(listeners->list.items);
}
