/* Strings, arguments and the summary as JSON values. */
#pragma once

#include "write/sink.h"

char *json_put_string(char *at, struct traceprobe_text text);
char *json_put_value(char *at, const struct traceprobe_arg *arg);

/* An object. Without `counts` it has only what is known when a trace begins. */
char *json_put_summary(char *at, const struct trace_summary *summary, bool counts);
