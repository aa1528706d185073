/*
 * The reorder buffer: puts records in order of time. They arrive as runs that are each in order
 * already: a stretch of one ring, or the events of one batch. A CLOCK record says that all that
 * happened before it has come, so the runs are merged up to its time, and the rest of each waits
 * for the next.
 *
 * Cycle counts become nanoseconds on the straight line between one CLOCK and the next. So the
 * conversion follows every correction of the clock, and never goes backwards.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include <record.h>

#include "support/array.h"

#define REORDER_LATEST_TIME (INT64_MAX / 2)

struct run {
	uint64_t time; /* of what is at `at` */
	size_t at, end;
	/* The rest is for a batch, whose `events` is not 0. */
	struct record_stamp stamp;
	uint64_t base_ns; /* REORDER_LATEST_TIME if it cannot be true */
	uint64_t rate;	  /* nanoseconds a tick, times 2^32 */
	uint32_t events;
	uint32_t unbundled; /* so many of the next events are known to begin no bundle */
	bool is_alone;	    /* the other runs have nothing of its thread between its events */
	bool is_old;	    /* it has waited once, so any time in it that lies ahead is false */
};

struct reorder {
	ARRAY(uint8_t) bytes;
	ARRAY(struct run) runs;
	ARRAY(struct run *) heap;
	uint64_t origin_ns;
	uint64_t latest_time; /* of the last record in the last run */
	struct record_clock clock, steady_since;
	uint64_t steady_rate; /* over a second or more, for times far from the line's ends */
	bool is_steady;
	bool finds_alone; /* or else no run `is_alone` */
};

/*
 * Takes what is at the head of the run and all after it up to `limit`, and leaves `at` and `time`
 * at what comes next. Nothing counts as later than `ceiling`.
 */
typedef void reorder_take_fn(void *context, const uint8_t *bytes, struct run *run, uint64_t limit,
			     uint64_t ceiling);

/* The stamped record at `offset` in `bytes` joins the reorder buffer. False if memory ran out. */
bool reorder_add(struct reorder *reorder, size_t offset);

/* A shortcut: adds the hits that go on from the last run, within `most` bytes. Gives their size. */
size_t reorder_extend(struct reorder *reorder, size_t offset, size_t most);

/* Merges up to the clock's time, or with NULL all that there is. */
void reorder_release(struct reorder *reorder, const struct record_clock *clock,
		     reorder_take_fn *take, void *context);

/* Moves the bytes of the waiting runs to the front, and returns their size. */
size_t reorder_compact(struct reorder *reorder);

void reorder_free(struct reorder *reorder);

static inline uint64_t batch_event_time(const uint8_t *event, uint64_t base_ns, uint64_t rate)
{
	uint32_t header;

	memcpy(&header, event, sizeof(header));
	return base_ns + ((header & ((1U << TRACEPROBE_EVENT_TIME_BITS) - 1)) * rate >> 32);
}

/* With the bit that marks a scope's end. */
static inline uint32_t batch_event_key(const uint8_t *event)
{
	uint32_t key;

	memcpy(&key, event + TRACEPROBE_EVENT_TIME_BITS / 8, sizeof(key));
	return key;
}

/* Only for either end of a scope whose site has TRACEPROBE_SITE_SCOPE_ID. */
static inline uint32_t batch_scope_id(const uint8_t *event)
{
	uint32_t id;

	memcpy(&id, event + TRACEPROBE_EVENT_HEADER_SIZE, sizeof(id));
	return id;
}
