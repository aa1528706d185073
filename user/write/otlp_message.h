/* The messages of opentelemetry/proto/trace/v1/trace.proto, at a cursor as in bytes.h. */
#pragma once

#include "write/otel_variables.h"
#include "write/time_split.h"

/* What every resource of a trace has. */
struct otlp_origin {
	const struct trace_summary *summary;
	const char *service; /* or NULL */
	struct otel_pairs attributes;
};

/* Beyond content_bound. */
size_t otlp_origin_bound(const struct otlp_origin *origin);

/* The `resource` field of a ResourceSpans: the thread's process. */
char *otlp_put_resource(char *at, const struct otlp_origin *origin,
			const struct traceprobe_thread *thread);

/* One ResourceSpans of a request. Needs 64 bytes more than the three take, and the scope escaped.
 */
char *otlp_put_group(char *at, struct traceprobe_text resource, struct traceprobe_text scope,
		     struct traceprobe_text spans);

/* A `spans` field of a ScopeSpans. `events` are encoded; `split` may be NULL. */
char *otlp_put_span(char *at, const struct trace_summary *summary,
		    const struct traceprobe_event *span, struct traceprobe_text events,
		    const struct time_split *split);

/* An `events` field of a Span. */
char *otlp_put_event(char *at, const struct trace_summary *summary,
		     const struct traceprobe_event *instant);

/* Reads an ExportTraceServiceResponse, or a failure's google.rpc.Status. */
struct http_answer otlp_read_answer(bool is_success, struct traceprobe_text body);
