/*
 * The key of a slot that holds what a format has worked out for a site's regular events. Ids are
 * untrusted, so sites share a fixed number of slots.
 */
#pragma once

#include <stdbool.h>

#include <traceprobe/event.h>

#define SITE_CACHE_SLOTS 4096
#define SITE_CACHE_ARGS 16

struct site_cache_key {
	const struct traceprobe_site *site;
	uint32_t id;
	uint16_t arg_count;
	uint16_t kind;
};

static inline bool site_cache_takes(const struct traceprobe_event *event)
{
	return (event->flags & (TRACEPROBE_EVENT_REGULAR | TRACEPROBE_EVENT_UNFINISHED)) ==
		       TRACEPROBE_EVENT_REGULAR &&
	       event->site && event->arg_count <= SITE_CACHE_ARGS;
}

static inline size_t site_cache_slot(const struct traceprobe_event *event)
{
	return event->site->id % SITE_CACHE_SLOTS;
}

/* True if the slot is this event's already. If not it is now, and must be filled. */
static inline bool site_cache_claim(struct site_cache_key *key,
				    const struct traceprobe_event *event)
{
	if (key->site == event->site && key->id == event->site->id &&
	    key->arg_count == event->arg_count && key->kind == event->kind)
		return true;
	*key = (struct site_cache_key){ event->site, event->site->id, (uint16_t)event->arg_count,
					(uint16_t)event->kind };
	return false;
}
