/*
 * Gives each flow an id that no other has. A program's id may be used again after its end, and by
 * other processes at the same time, so a point joins its own process's flow if there is one.
 *
 * A flow need never end, so they are kept in a set-associative cache, where the oldest gives way.
 */
#include "decode/timeline.h"
#include "sites/site.h"

#define FLOW_WAYS 32
#define FLOW_SETS (TIMELINE_MAX_FLOWS / FLOW_WAYS)

struct open_flow {
	uint64_t given;
	uint64_t unique; /* 0 for a free place */
	uint32_t name;	 /* a hash of it and the category */
	int32_t pid;
};

uint64_t flow_follow(struct timeline *timeline, const struct thread *thread, const struct hit *hit)
{
	struct open_flow wanted = { hit->id, 0, site_pair(hit->site->category, hit->name, 0),
				    thread->shown.pid };
	struct open_flow *set, *own = NULL, *other = NULL, *oldest;

	if (!timeline->flows && !(timeline->flows = calloc(TIMELINE_MAX_FLOWS, sizeof(*set))))
		return 0;
	set = oldest =
		timeline->flows +
		((wanted.given + wanted.name) * 0x9e3779b97f4a7c15U >> 40) % FLOW_SETS * FLOW_WAYS;
	for (struct open_flow *flow = set; flow < set + FLOW_WAYS; flow++) {
		oldest = flow->unique < oldest->unique ? flow : oldest;
		if (flow->unique <= timeline->doubtful_flow || flow->given != wanted.given ||
		    flow->name != wanted.name)
			continue;
		if (flow->pid == wanted.pid)
			own = flow;
		else if (!other || flow->unique < other->unique)
			other = flow;
	}
	if (hit->kind == TRACEPROBE_KIND_FLOW_BEGIN) {
		wanted.unique = ++timeline->flow_ids;
		*(own ? own : oldest) = wanted;
		return wanted.unique;
	}
	own = own ? own : other;
	wanted.unique = own ? own->unique : 0;
	if (own && hit->kind == TRACEPROBE_KIND_FLOW_END)
		own->unique = 0;
	return wanted.unique;
}
