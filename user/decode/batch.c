/* Reads the events in a batch. The target can write anything there. */
#include <sys/param.h>

#include "decode/dispatch.h"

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
	memcpy(&key, reading->at + TRACEPROBE_EVENT_TIME_BITS / 8, sizeof(key));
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
		uint64_t time = MIN(reading->time, ceiling), header;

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
		memcpy(&header, reading->at, sizeof(header));
		reading->time = run_event_time(run, header);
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
	if (thread)
		is_done = timeline->sink ? events_take(dispatch, thread, run, &reading, limit,
						       ceiling, false)
					 : events_count(dispatch, run, &reading, limit, ceiling);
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
