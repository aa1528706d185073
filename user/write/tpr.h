/* Capture files of events that are already decoded, as parts, windows and `convert` have. */
#pragma once

#include "write/format.h"

struct sink *tpr_sink_open(struct destination *destination, const struct trace_summary *summary,
			   struct traceprobe_error *error);
