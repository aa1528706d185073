#include "decode/flow_repair.h"

#include "support/table.h"

/* Flows that never end must not grow memory. Past this, new arrows are left as instants. */
#define MAX_OPEN_FLOWS 131072

struct begun_flow {
	uint64_t id;
	UT_hash_handle hh;
};

static bool remember(struct flow_repair *flows, uint64_t id)
{
	struct begun_flow *flow =
		HASH_COUNT(flows->begun) < MAX_OPEN_FLOWS ? calloc(1, sizeof(*flow)) : NULL;

	if (!flow)
		return false;
	flow->id = id;
	HASH_ADD(hh, flows->begun, id, sizeof(id), flow);
	if (HASH_ADDED(flow))
		return true;
	free(flow);
	return false;
}

static enum traceprobe_event_kind mend(struct flow_repair *flows,
				       const struct traceprobe_event *event)
{
	struct begun_flow *flow;

	HASH_FIND(hh, flows->begun, &event->id, sizeof(event->id), flow);
	if (event->kind != TRACEPROBE_EVENT_FLOW_END) {
		if (flow)
			return event->kind;
		return remember(flows, event->id) ? TRACEPROBE_EVENT_FLOW_BEGIN
						  : TRACEPROBE_EVENT_INSTANT;
	}
	if (!flow)
		return TRACEPROBE_EVENT_INSTANT;
	HASH_DEL(flows->begun, flow);
	free(flow);
	return event->kind;
}

void flow_repair_pass(struct flow_repair *flows, const struct traceprobe_event *event,
		      struct sink *sink)
{
	struct traceprobe_event mended = *event;

	mended.kind = mend(flows, event);
	if (mended.kind != event->kind)
		mended.flags &= ~(uint32_t)TRACEPROBE_EVENT_REGULAR;
	sink->event(sink, &mended);
}

void flow_repair_reset(struct flow_repair *flows)
{
	HASH_FREE_ALL(flows->begun);
}
