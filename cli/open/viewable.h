/* A trace as a file that Perfetto's UI reads: the input itself, or a conversion with no name. */
#pragma once

#include <traceprobe/trace.h>

struct viewable {
	int fd;
	uint64_t size;
};

/* `is_whole` if no option selects events. Prints a failure, and returns the exit status. */
int viewable_open(struct viewable *viewable, const struct traceprobe_trace_options *options,
		  bool is_whole);
