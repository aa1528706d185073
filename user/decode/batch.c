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
		hit->arg_count = hit->is_timed = 0;
		return at;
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
			if (!dispatch->hit.is_timed)
				dispatch->hit.time = time;
			timeline_hit(timeline, thread, &dispatch->hit);
		}
		if (!--reading->events || reading->at == reading->end)
			return true;
		reading->time = run_event_time(run, reading->at);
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

/* How far a look ahead got with no scope left open. */
struct stretch {
	const uint8_t *end;
	uint32_t events;
	uint32_t seen; /* the events that it looked at, up to the first that stopped it */
	uint64_t last_time;
};

static struct stretch stretch_find(struct dispatch *dispatch, const struct thread *thread,
				   const struct run *run, struct reading ahead, uint64_t limit)
{
	struct stretch found = { ahead.at, 0, 0, thread->last_time };
	struct {
		uint32_t end_key;
		uint64_t time;
	} begins[BUNDLE_MAX_DEPTH], *next = begins;
	uint64_t time = thread->last_time;
	uint32_t seen = 0;

	ahead.end = ahead.at +
		    MIN((size_t)(ahead.end - ahead.at), dispatch->timeline.sink->largest_bundle);
	while (seen < ahead.events && site_next(dispatch, run, &ahead)) {
		uint64_t stamp = run_event_time(run, ahead.at), duration = 0;

		time = MAX(stamp, time + 1);
		if (ahead.key & TRACEPROBE_EVENT_SCOPE_END) {
			if (next == begins || (--next)->end_key != ahead.key)
				break;
			duration = time - next->time;
		} else if (ahead.site->kind == TRACEPROBE_KIND_SCOPE) {
			if (next == begins + BUNDLE_MAX_DEPTH)
				break;
			next->end_key = ahead.key | TRACEPROBE_EVENT_SCOPE_END;
			(next++)->time = time;
		}
		if (stamp > limit || duration >= ahead.site->bundled_below ||
		    !timeline_records(&dispatch->timeline, ahead.site, stamp) ||
		    !(ahead.at = values_read(dispatch, &ahead, true)))
			break;
		seen++;
		if (next == begins)
			found = (struct stretch){ ahead.at, seen, 0, time };
	}
	found.seen = seen;
	return found;
}

/* Gives the sink a bundle of the next events, if enough of them can go in one. */
static bool bundle_take(struct dispatch *dispatch, struct thread *thread, struct run *run,
			struct reading *reading, uint64_t limit)
{
	struct sink *sink = dispatch->timeline.sink;
	struct stretch found = stretch_find(dispatch, thread, run, *reading, limit);
	struct bundle bundle = { &dispatch->sites,    &thread->shown,
				 reading->at,	      (uint32_t)(found.end - reading->at),
				 run->stamp.id,	      run->base_ns,
				 run->rate,	      thread->last_time,
				 dispatch->max_string };

	if (found.events < FEWEST_BUNDLED) {
		/* If it got far inside a scope that stays open, there may be a bundle in that. */
		run->unbundled = found.seen < 2 * FEWEST_BUNDLED ? found.seen : found.events;
		return false;
	}
	sink->bundle(sink, &bundle);
	thread_tick(thread, found.last_time);
	dispatch->timeline.summary.events += found.events;
	reading->events -= found.events;
	reading->at = found.end;
	reading->time = run_event_time(run, reading->at);
	return true;
}

/* As events_take, for a sink that takes bundles. Those need not wait for other threads' events. */
static bool events_bundle(struct dispatch *dispatch, struct thread *thread, struct run *run,
			  struct reading *reading, uint64_t limit, uint64_t ceiling)
{
	bool is_free = run->is_alone && reading->time > dispatch->last_switch, is_done;

	do {
		bool may_bundle = !run->unbundled && dispatch->timeline.sink->largest_bundle;

		run->unbundled -= run->unbundled != 0;
		if (may_bundle && bundle_take(dispatch, thread, run, reading,
					      is_free ? ceiling : MIN(limit, ceiling)))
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
	bool is_done = true;

	if (thread && run->stamp.lost)
		dispatch_gap(dispatch, thread, run->stamp.lost,
			     MIN(run->time - !!run->time, ceiling));
	run->stamp.lost = 0;
	if (thread && !timeline->sink)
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
