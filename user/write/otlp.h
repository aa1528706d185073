/* OpenTelemetry's protocol: any run of whole groups is an ExportTraceServiceRequest. */
#pragma once

#include "write/http.h"

extern const struct http_protocol otlp_over_http;

struct sink *otlp_sink_open(struct destination *destination, const struct trace_summary *summary,
			    struct traceprobe_error *error);
