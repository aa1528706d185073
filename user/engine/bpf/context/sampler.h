/*
 * Names the stacks that BPF takes, and puts them in the spool as samples. Reading a file's symbols
 * can take seconds, so this has a thread and a ring of its own, and nobody waits for it.
 */
#pragma once

#include "engine/bpf/context/address_space.h"
#include "engine/bpf/programs.h"
#include "engine/bpf/ring.h"

struct sampler {
	const struct catalog *catalog;
	uint32_t site;
	struct address_spaces spaces;
	struct ring stacks;
	pthread_t thread;
	int stop_fd;
	struct record_sample *record; /* with room for the longest names */
};

/* NULL after a failure. */
struct sampler *sampler_start(const struct catalog *catalog, uint32_t site, struct ring_map stacks,
			      const struct warnings *warnings, struct traceprobe_error *error);

/* Names all that is left in the ring, and frees the sampler, which may be NULL. */
void sampler_finish(struct sampler *sampler);
