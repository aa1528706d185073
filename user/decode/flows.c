/*
 * Gives each flow an id that no other has. A program's id may be used again after its end, and by
 * other processes at the same time, so a point joins its own process's flow if there is one.
 *
 * A flow need never end, so they are kept in a set-associative cache, where the oldest gives way.
 */
#include "decode/flows.h"

#include <sys/mman.h>

#define FLOW_WAYS 32
#define FLOW_SETS (FLOWS_MAX / FLOW_WAYS)
#define FLOWS_SIZE (FLOWS_MAX * (sizeof(struct flow_slot) + sizeof(struct flow_latest)))

struct flow_slot {
	struct flow_key key;
	uint64_t id; /* 0 if it is free */
};

struct flow_latest {
	struct span_ids holder;
	uint64_t time;
};

struct flow_search {
	struct flow_slot *own, *other, *oldest;
};

static struct flow_search flows_search(const struct flows *flows, struct flow_key key,
				       bool any_name)
{
	struct flow_slot *set = flows->slots + id_mix(key.given) % FLOW_SETS * FLOW_WAYS;
	struct flow_search found = { .oldest = set };

	for (struct flow_slot *slot = set; slot < set + FLOW_WAYS; slot++) {
		found.oldest = slot->id < found.oldest->id ? slot : found.oldest;
		if (slot->id <= flows->doubtful_id || slot->key.given != key.given ||
		    (slot->key.name != key.name && !any_name))
			continue;
		if (slot->key.pid == key.pid)
			found.own = slot;
		else if (!found.other || slot->id < found.other->id)
			found.other = slot;
	}
	return found;
}

/* Not calloc, which may clear all of it, though most traces touch a few pages. */
static bool flows_prepare(struct flows *flows)
{
	void *memory;

	if (flows->slots)
		return true;
	memory = mmap(NULL, FLOWS_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return false;
	flows->slots = memory;
	flows->latest = (struct flow_latest *)(flows->slots + FLOWS_MAX);
	return true;
}

static void holder_join(const struct flow_point *point, const struct flow_latest *before)
{
	struct span_ids *ids = point->holder;

	if (!ids->span_id) {
		*ids = before->holder;
		ids->depth = SPAN_IDS_NONE.depth;
		return;
	}
	if (ids->parent_id || ids->flags & TRACEPROBE_EVENT_REMOTE_PARENT ||
	    !before->holder.span_id)
		return;
	/* A flow that comes back to its request's root must not make that its own descendant. */
	if (before->time >= point->holder_time &&
	    !memcmp(ids->trace_id, before->holder.trace_id, sizeof(ids->trace_id)))
		return;
	ids->parent_id = before->holder.span_id;
	memcpy(ids->trace_id, before->holder.trace_id, sizeof(ids->trace_id));
	ids->flags |= TRACEPROBE_EVENT_LINKED;
}

uint64_t flows_follow(struct flows *flows, struct flow_point *point)
{
	struct flow_search found = { 0 };
	struct flow_latest *latest;
	struct flow_slot *slot;
	uint64_t id;

	if (flows_prepare(flows))
		found = flows_search(flows, point->key, point->options & FLOW_ANY_NAME);
	slot = found.own ?: found.other;
	if (point->kind == TRACEPROBE_EVENT_FLOW_BEGIN && slot && point->options & FLOW_BEGIN_STEPS)
		point->kind = TRACEPROBE_EVENT_FLOW_STEP;
	if (point->kind == TRACEPROBE_EVENT_FLOW_STEP && !slot && point->options & FLOW_STEP_BEGINS)
		point->kind = TRACEPROBE_EVENT_FLOW_BEGIN;
	if (point->kind == TRACEPROBE_EVENT_FLOW_BEGIN)
		slot = found.own ?: found.oldest;
	if (!slot) {
		point->kind = TRACEPROBE_EVENT_INSTANT;
		return 0;
	}
	latest = &flows->latest[slot - flows->slots];
	if (point->kind == TRACEPROBE_EVENT_FLOW_BEGIN)
		*slot = (struct flow_slot){ point->key, ++flows->last_id };
	else
		holder_join(point, latest);
	*latest = (struct flow_latest){ *point->holder, point->time };
	id = slot->id;
	if (point->kind == TRACEPROBE_EVENT_FLOW_END)
		slot->id = 0;
	return id;
}

void flows_free(struct flows *flows)
{
	if (flows->slots)
		munmap(flows->slots, FLOWS_SIZE);
}
