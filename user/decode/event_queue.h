/* Events that are kept for a while, in order. Sites must outlive it. A zeroed one is empty. */
#pragma once

#include "decode/packed.h"
#include "support/array.h"

struct event_queue {
	ARRAY(uint8_t) bytes;
	uint64_t revision; /* of the last event's thread */
};

/* False if memory ran out. */
bool event_queue_add(struct event_queue *queue, const struct traceprobe_event *event);

/* Unpacks the event at `*at`, which starts at 0, and moves on. False at the end. */
bool event_queue_next(const struct event_queue *queue, size_t *at, struct unpacked *out);

/* Keeps its memory, which is `bytes.items`. */
static inline void event_queue_clear(struct event_queue *queue)
{
	queue->bytes.count = queue->revision = 0;
}
