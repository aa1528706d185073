/*
 * Mends the flows that cross the start of a part. Viewers drop, or complain of, a step that has no
 * begin, so such a flow begins at its first step in the part, and a lone end is a plain instant.
 */
#pragma once

#include "decode/sink.h"

/* A zeroed one is ready. */
struct seam {
	struct begun_flow *begun;
};

static inline bool seam_concerns(const struct traceprobe_event *event)
{
	return event->kind >= TRACEPROBE_EVENT_FLOW_BEGIN &&
	       event->kind <= TRACEPROBE_EVENT_FLOW_END;
}

void seam_pass(struct seam *seam, const struct traceprobe_event *event, struct sink *sink);
void seam_reset(struct seam *seam);
