/* Samples and waits as a profile.proto, for `go tool pprof` and the stores that take its format. */
#pragma once

#include "write/format.h"

struct sink *pprof_sink_open(struct destination *destination, const struct trace_summary *summary,
			     struct traceprobe_error *error);
