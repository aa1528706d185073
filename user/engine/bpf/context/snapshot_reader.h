/*
 * Unwinds and names the snapshots that BPF takes, and puts them in the spool as samples and waits.
 * That can be slow, so it has a thread of its own, and nobody waits for it.
 */
#pragma once

#include "engine/bpf/context/snapshot_queue.h"
#include "engine/bpf/context/stack_writer.h"

struct snapshot_reader {
	const struct control_context *control;
	struct symbolizer symbolizer;
	struct stack_writer *writer;
	struct snapshot_queue queue;
	struct waker_stack *wakers; /* whose waits are yet to come */
	pthread_t thread;
};

/* `room` is the queue's. NULL after a failure. */
struct snapshot_reader *snapshot_reader_start(struct stack_writer *writer,
					      struct control_state *control, struct ring_map ring,
					      size_t room, const struct warnings *warnings,
					      struct traceprobe_error *error);

/* Reads all that is left in the ring, and frees the reader, which may be NULL. */
void snapshot_reader_finish(struct snapshot_reader *reader);
