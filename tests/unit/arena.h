/* Plays a hostile process against the collector's side of the agent's shared memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct arena_outcome {
	bool is_decoded; /* the stream was well formed */
	uint64_t events, lost, damaged;
};

/* An empty script leaves this many events: in a chunk, and in the tail of a batch. */
#define ARENA_EVENTS 5

/*
 * Fills an arena and a pool as an agent would, and drains them. The script changes them, in steps
 * of 4 bytes: a place or a drain, an offset of 16 bits, and a byte.
 */
struct arena_outcome arena_play(const uint8_t *script, size_t size);
