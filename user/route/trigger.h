/* What makes a flight recorder write: NAME[>TIME]. */
#pragma once

#include <traceprobe/error.h>

#include "support/text.h"

struct trigger {
	char *text;		     /* as given */
	struct traceprobe_text name; /* points into `text` */
	uint64_t duration_ns;
	bool is_possible; /* an event can have its name */
};

/* On success `text` is the caller's to free. */
int trigger_parse(const char *text, struct trigger *trigger, struct traceprobe_error *error);

static inline bool trigger_matches(const struct trigger *trigger,
				   const struct traceprobe_event *event)
{
	return event->duration_ns >= trigger->duration_ns &&
	       event->kind != TRACEPROBE_EVENT_RENAME && text_equal(event->name, trigger->name);
}
