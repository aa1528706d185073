/* Reads the events in a batch. The target can write anything there. */
#include <sys/param.h>

#include "decode/bundle.h"
#include "decode/dispatch.h"

/* Fewer events than this are cheaper to deliver than to bundle. */
#define FEWEST_BUNDLED 6

/* A batch while it is being read. */
struct reading {
	const uint8_t *at, *end; /* `at` is NULL after a malformed event */
	uint64_t time;		 /* of the event at `at` */
	uint32_t events;	 /* that are left */
	uint32_t key;
	const struct known_site *site; /* of that key, or NULL */
};

/* Finds the next event's site, which is most often the last one's. False if it has none. */
static inline bool site_next(struct dispatch *dispatch, const struct run *run,
			     struct reading *reading)
{
	uint32_t key;

	if (reading->end - reading->at < (ptrdiff_t)TRACEPROBE_EVENT_HEADER_SIZE)
		return false;
	key = batch_event_key(reading->at);
	if (key != reading->key || !reading->site)
		reading->site = site_table_find(&dispatch->sites,
						(struct site_key){ run->stamp.id,
								   key & TRACEPROBE_EVENT_KEY_MASK,
								   run->stamp.pid });
	reading->key = key;
	return reading->site;
}

/* Returns where the next event is, or NULL. With `is_counting`, it may leave the hit as it was. */
static inline const uint8_t *values_read(struct dispatch *dispatch, const struct reading *reading,
					 bool is_counting)
{
	const uint8_t *at = reading->at + TRACEPROBE_EVENT_HEADER_SIZE;
	const struct known_site *site = reading->site;
	struct hit *hit = &dispatch->hit;

	if (reading->key & TRACEPROBE_EVENT_SCOPE_END) {
		hit->site = site;
		hit->kind = TRACEPROBE_KIND_SCOPE_END;
		hit->pair = site->pair;
		hit->traits = site->traits;
		hit->arg_count = 0;
		hit->id = batch_scope_id(reading->at);
		return site->end_size > reading->end - reading->at ? NULL
								   : reading->at + site->end_size;
	}
	if (is_counting ? !site->fixed_size : !site->numbers)
		return hit_read_buffered(hit, site, at, reading->end, dispatch->max_string);
	if (site->fixed_size > reading->end - reading->at)
		return NULL;
	if (!is_counting)
		hit_read_numbers(hit, site, at, true);
	return reading->at + site->fixed_size;
}

/* False if it stopped at the limit, and true if the batch has no more that can be read. */
static inline __attribute__((always_inline)) bool
events_take(struct dispatch *dispatch, struct thread *thread, const struct run *run,
	    struct reading *reading, uint64_t limit, uint64_t ceiling, bool is_counting)
{
	struct timeline *timeline = &dispatch->timeline;

	do {
		uint64_t time = MIN(reading->time, ceiling);

		if (!site_next(dispatch, run, reading) ||
		    !(reading->at = values_read(dispatch, reading, is_counting)))
			return true;
		if (is_counting) {
			timeline->summary.events += timeline_records(timeline, reading->site, time);
		} else if (timeline_records(timeline, reading->site, time)) {
			dispatch->hit.time = time;
			timeline_hit(timeline, thread, &dispatch->hit);
		}
		if (!--reading->events || reading->at == reading->end)
			return true;
		reading->time = batch_event_time(reading->at, run->base_ns, run->rate);
	} while (reading->time <= limit);
	return false;
}

/* With no sink, as for a capture file, only a category's switch needs the events to be in order. */
static bool events_count(struct dispatch *dispatch, const struct run *run, struct reading *from,
			 uint64_t limit, uint64_t ceiling)
{
	struct reading reading = *from;
	bool is_done;

	if (reading.time > dispatch->last_switch)
		limit = MAX(limit, ceiling);
	is_done = events_take(dispatch, NULL, run, &reading, limit, ceiling, true);
	*from = reading;
	return is_done;
}

/* Gives the sink a bundle of the next events, if enough of them can go in one. */
static bool bundle_take(struct dispatch *dispatch, struct thread *thread, struct run *run,
			struct reading *reading, uint64_t limit)
{
	struct sink *sink = dispatch->timeline.sink;
	struct bundle bundle = {
		.sites = &dispatch->sites,
		.thread = &thread->shown,
		.events = reading->at,
		.size = (uint32_t)MIN((size_t)(reading->end - reading->at), sink->largest_bundle),
		.pool = run->stamp.id,
		.base_ns = run->base_ns,
		.rate = run->rate,
		.last_time = thread->last_time,
		.max_string = dispatch->max_string,
		.seed = thread->seed,
		.outer = *thread_innermost(thread),
	};
	struct bundle_extent found = bundle_fit(&bundle, dispatch->timeline.categories, limit);

	if (found.events < FEWEST_BUNDLED || found.events > reading->events) {
		/* If it got far inside a scope that stays open, there may be a bundle in that. */
		run->unbundled = found.seen < 2 * FEWEST_BUNDLED ? found.seen : found.events;
		return false;
	}
	sink->bundle(sink, &bundle);
	thread_tick(thread, found.last_time);
	thread->covered_ns += found.covered_ns;
	dispatch->timeline.summary.events += found.events;
	reading->events -= found.events;
	reading->at += bundle.size;
	reading->time = batch_event_time(reading->at, run->base_ns, run->rate);
	return true;
}

/* As events_take, for a sink that takes bundles. Those need not wait for other threads' events. */
static bool events_bundle(struct dispatch *dispatch, struct thread *thread, struct run *run,
			  struct reading *reading, uint64_t limit, uint64_t ceiling)
{
	uint64_t bundle_limit = run->is_alone ? ceiling : MIN(limit, ceiling);
	bool is_done;

	do {
		bool may_bundle = !run->unbundled && dispatch->timeline.sink->largest_bundle &&
				  reading->time > dispatch->last_switch;

		run->unbundled -= run->unbundled != 0;
		if (may_bundle && bundle_take(dispatch, thread, run, reading, bundle_limit))
			is_done = !reading->events || reading->at == reading->end;
		else
			is_done = events_take(dispatch, thread, run, reading, 0, ceiling, false);
	} while (!is_done && reading->time <= limit);
	return is_done;
}

void batch_take(struct dispatch *dispatch, const uint8_t *bytes, struct run *run, uint64_t limit,
		uint64_t ceiling)
{
	struct timeline *timeline = &dispatch->timeline;
	struct thread *thread = thread_get(timeline, run->stamp.pid, run->stamp.tid);
	struct reading reading = {
		bytes + run->at, bytes + run->end, run->time, run->events, 0, NULL
	};
	const bool is_false = run->base_ns == REORDER_LATEST_TIME ||
			      (run->is_old && run->time > dispatch->horizon);
	bool is_done = true;

	if (is_false)
		reading.time = run->time = dispatch->last_clock;
	if (thread && record_may_follow_gap(timeline, &run->stamp))
		timeline_gap(timeline, thread, &run->stamp, MIN(run->time - !!run->time, ceiling));
	run->stamp.lost = 0;
	run->stamp.head.flags &= ~RECORD_MOVED;
	if (thread && is_false)
		timeline_notice(timeline, thread, run->time, TRACEPROBE_NOTICE_DAMAGED_BATCH, NULL,
				0);
	else if (thread && !timeline->sink)
		is_done = events_count(dispatch, run, &reading, limit, ceiling);
	else if (thread && timeline->keeps_all && timeline->sink->bundle)
		is_done = events_bundle(dispatch, thread, run, &reading, limit, ceiling);
	else if (thread)
		is_done = events_take(dispatch, thread, run, &reading, limit, ceiling, false);
	run->events = reading.events;
	run->time = reading.time;
	run->at = is_done ? run->end : (size_t)(reading.at - bytes);
	/* From a bad event on, the rest counts as lost. */
	if (!is_done || !run->events)
		return;
	timeline->lost_here += run->events;
	if (thread)
		timeline_loss(timeline, thread, run->events, MIN(run->time, ceiling));
}
