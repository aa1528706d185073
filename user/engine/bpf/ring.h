/*
 * Reads a BPF ring buffer. libbpf's reader cannot stop at a given place, or tell a ring that is
 * empty from one whose next record is still being written, and we need both.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "collect/spool.h"

#define RINGS_MAX 17

struct ring {
	uint64_t *consumed;
	const uint64_t *produced;
	const uint8_t *data;
	uint64_t size;
};

int ring_open(struct ring *ring, int fd, uint32_t size, struct traceprobe_error *error);
void ring_close(struct ring *ring);

/* Where the ring's content ends now. */
uint64_t ring_end(const struct ring *ring);

/* Whether it has content that cannot be taken yet. */
bool ring_is_blocked(const struct ring *ring);

/* Copies out the next message, cut to `size`. False if there is none. */
bool ring_take(struct ring *ring, void *to, size_t size);

/* Takes all that the rings hold now. False if a record was still being written at the deadline. */
bool rings_drain(struct ring *rings, size_t count, struct spool *spool, uint64_t deadline_ns,
		 uint64_t *bytes_moved);
