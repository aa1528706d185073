/*
 * Mends the flows that cross the start of a trace. Viewers drop, or complain of, a step that has no
 * begin, so such a flow begins at its first step in it, and a lone end is a plain instant.
 */
#pragma once

#include "decode/sink.h"

/* A zeroed one is ready. */
struct flow_repair {
	struct begun_flow *begun;
};

static inline bool flow_repair_concerns(const struct traceprobe_event *event)
{
	return event->kind >= TRACEPROBE_EVENT_FLOW_BEGIN &&
	       event->kind <= TRACEPROBE_EVENT_FLOW_END;
}

void flow_repair_pass(struct flow_repair *flows, const struct traceprobe_event *event,
		      struct sink *sink);
void flow_repair_reset(struct flow_repair *flows);
