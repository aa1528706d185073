/*
 * Unwinds and names the snapshots that BPF takes, and puts them in the spool as samples and waits.
 * Reading a file's symbols can take seconds, so this has a thread and a ring of its own, and nobody
 * waits for it.
 */
#pragma once

#include "engine/bpf/context/stack_writer.h"
#include "engine/bpf/programs.h"
#include "engine/bpf/ring.h"

struct snapshot_reader {
	const struct control_context *control;
	struct symbolizer symbolizer;
	struct stack_writer *writer;
	struct ring ring;
	struct waker_stack *wakers; /* whose waits are yet to come */
	pthread_t thread;
	int stop_fd;
	struct snapshot *snapshot; /* with room for the largest */
};

/* NULL after a failure. */
struct snapshot_reader *snapshot_reader_start(struct stack_writer *writer,
					      const struct control_context *control,
					      struct ring_map ring, const struct warnings *warnings,
					      struct traceprobe_error *error);

/* Reads all that is left in the ring, and frees the reader, which may be NULL. */
void snapshot_reader_finish(struct snapshot_reader *reader);
