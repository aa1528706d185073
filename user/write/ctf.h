/* The Common Trace Format 1.8: a folder with a `metadata` file and streams of packets. */
#pragma once

#include "write/format.h"

struct sink *ctf_sink_open(struct destination *destination, const struct trace_summary *summary,
			   struct traceprobe_error *error);
