/* Perfetto's protobuf format. */
#pragma once

#include "write/format.h"

struct sink *perfetto_sink_open(struct destination *destination,
				const struct trace_summary *summary,
				struct traceprobe_error *error);
