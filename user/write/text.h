/* A line for each event, for people to read. */
#pragma once

#include "write/format.h"

struct sink *text_sink_open(struct destination *destination, const struct trace_summary *summary,
			    struct traceprobe_error *error);
