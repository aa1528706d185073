/* Chrome JSON, and NDJSON: the same objects, one to a line, with nothing around them. */
#pragma once

#include "write/arrows.h"
#include "write/format.h"

/* A thread's states, waits and samples go on rows of their own, whose tids are its own plus these.
 */
#define JSON_STATE_ROW 1000000000
#define JSON_WAIT_ROW 1500000000
#define JSON_SAMPLE_ROW 2000000000

/* JavaScript rounds integers beyond this, so they are written as strings. */
#define JSON_EXACT_LIMIT (INT64_C(1) << 53)

struct sink *json_sink_open(struct destination *destination, const struct trace_summary *summary,
			    struct traceprobe_error *error);
struct sink *ndjson_sink_open(struct destination *destination, const struct trace_summary *summary,
			      struct traceprobe_error *error);
