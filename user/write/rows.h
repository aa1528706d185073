/* A flat JSON object for each event, on a line and complete in itself, for ClickHouse or DuckDB. */
#pragma once

#include "write/http.h"

extern const struct http_protocol rows_over_http;

struct sink *rows_sink_open(struct destination *destination, const struct trace_summary *summary,
			    struct traceprobe_error *error);
