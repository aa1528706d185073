/* Which stock probes pair by their names alone, as "query__start" and "query__done" do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROBE_MAX_NAME 256

struct probe_pair {
	char partner[PROBE_MAX_NAME + 8];
	size_t stem_size; /* of the span's name, with which the probe's begins */
	uint8_t kind;	  /* TRACEPROBE_KIND_SCOPE or TRACEPROBE_KIND_SCOPE_END */
	bool is_recursive;
};

/* Whether the name is one half of a pair, given which other probes there are. */
bool probe_pair_find(const char *probe, bool (*exists)(void *context, const char *probe),
		     void *context, struct probe_pair *found);
