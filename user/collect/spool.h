/*
 * The session's record stream, between the collector and the outputs, each of which reads it at its
 * own pace. The newest bytes are in a circular buffer. Older ones that a slow reader still needs
 * spill to an unnamed file, so memory is bounded and the rings are still emptied at copy speed.
 *
 *	      spill                 memory
 *	[…, memory_start) [memory_start, published) [published, head)
 *
 * As the spill runs out of room, the readers that are furthest behind are told to hurry. If that is
 * not enough the writer waits, and the rings fill and count their losses. A reader that then stays
 * stuck is cut off, so that it costs the others no more.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include <record.h>

#include "collect/spill.h"
#include "collect/urgency.h"
#include "support/array.h"
#include "support/error.h"

#define SPOOL_MEMORY (8U << 20)

struct spool_reader {
	uint64_t position;
	bool is_gone; /* it has left, or been cut off */
	_Atomic enum urgency urgency;
	uint64_t hurries_until; /* the position where URGENCY_NO_ROOM ends */
	struct spool_reader *next;
};

struct spool {
	pthread_mutex_t writing; /* from begin to end; taken before `lock` */
	uint8_t *memory;
	uint64_t head;
	uint64_t room_end; /* the writer may go this far without looking at the readers */

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t has_data, has_room;
	uint64_t memory_start, published;
	struct spill *spill; /* from when a reader falls behind memory until all have caught up */
	bool is_spilling;
	struct spool_reader *readers;
	bool is_closed;
	int notify_fd; /* an eventfd that hears of the end */
	bool notifies_of_data;
	/* Every reader finds the same warnings in the stream. This many have been given. */
	atomic_uint warnings_given;
};

int spool_init(struct spool *spool, int notify_fd, struct traceprobe_error *error);
void spool_free(struct spool *spool);

void spool_begin(struct spool *spool);
void spool_put_slowly(struct spool *spool, const void *data, size_t size);
/* Readers may not see what was put until the next spool_append, as each round makes. */
void spool_end(struct spool *spool);

static inline void spool_put(struct spool *spool, const void *data, size_t size)
{
	size_t offset = spool->head % SPOOL_MEMORY;

	if (spool->head + size > spool->room_end || offset + size > SPOOL_MEMORY) {
		spool_put_slowly(spool, data, size);
		return;
	}
	memcpy(spool->memory + offset, data, size);
	spool->head += size;
}

/* Begins, puts one record with its padding, and ends. */
void spool_append(struct spool *spool, const struct record *record);
/* The same for one of many: as after spool_end, readers may see it only later. */
void spool_append_quietly(struct spool *spool, const struct record *record);

/* Nothing more will be written. */
void spool_close(struct spool *spool);

/* Readers join before anything is written. */
void spool_join(struct spool *spool, struct spool_reader *reader);
void spool_leave(struct spool *spool, struct spool_reader *reader);

/* Waits until the deadline for bytes. Gives their number, -EAGAIN, 0 at the end, or a failure. */
long spool_read(struct spool *spool, struct spool_reader *reader, void *to, size_t size,
		uint64_t deadline_ns);

uint64_t spool_published(struct spool *spool);

/* What the slowest reader has yet to read. */
uint64_t spool_backlog(struct spool *spool);
