/* The W3C's Trace Context header. */
#pragma once

#include <stdbool.h>

#include <traceprobe/event.h>

struct traceparent {
	uint8_t trace_id[16];
	uint64_t span_id;
};

/* Each leaves `header` as it was, and returns false, if there is no valid one. */
bool traceparent_parse(struct traceprobe_text text, struct traceparent *header);

/* Looks for traceparent='…' in the query's comments, where sqlcommenter puts it. */
bool traceparent_find_in_sql(struct traceprobe_text query, struct traceparent *header);

/* Reads twice `size` lower-case hex digits. */
bool hex_read(const char *digits, uint8_t *bytes, size_t size);
