/*
 * Holds snapshots from when BPF has taken them until they are unwound. Reading a file's debug
 * information can take seconds, so a thread that only copies empties their ring meanwhile, into
 * memory that is taken only while it is needed.
 */
#pragma once

#include "engine/bpf/programs.h"
#include "engine/bpf/ring.h"

struct queued_snapshot {
	struct queued_snapshot *prev, *next;
	size_t size;
	struct snapshot snapshot; /* and all that follows it */
};

struct snapshot_queue {
	struct ring ring;
	size_t room;
	__u64 *lost;   /* the session's count */
	void *scratch; /* for the largest snapshot */
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t has_more, is_to_stop;
	struct queued_snapshot *first;
	size_t size;
	bool is_stopping, is_complete;
};

/* Where its copy of the stack begins. */
static inline size_t snapshot_head_size(const struct snapshot *snapshot)
{
	return snapshot->kind == SNAPSHOT_WAIT ? sizeof(struct wait_snapshot) : sizeof(*snapshot);
}

/* Beyond `room` bytes the ring fills, and counts its losses. Whatever this returns, close it. */
int snapshot_queue_open(struct snapshot_queue *queue, struct ring_map ring, size_t room,
			__u64 *lost, struct traceprobe_error *error);

/* Gives the oldest, for free(), or NULL at the deadline. False once all have been taken. */
bool snapshot_queue_take(struct snapshot_queue *queue, uint64_t deadline_ns,
			 struct queued_snapshot **taken);

/* Empties the ring for the last time. */
void snapshot_queue_complete(struct snapshot_queue *queue);

void snapshot_queue_close(struct snapshot_queue *queue);
