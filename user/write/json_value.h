/* Strings, arguments and the summary as JSON values. */
#pragma once

#include "decode/sink.h"
#include "write/json.h"
#include "write/number.h"

char *json_put_string(char *at, struct traceprobe_text text);
char *json_put_strings(char *at, const struct traceprobe_text *texts, uint32_t count);

/* Any value but a whole number from 0 to the limit. */
char *json_put_other_value(char *at, const struct traceprobe_arg *arg);

static inline char *json_put_value(char *at, const struct traceprobe_arg *arg)
{
	if (arg->type <= TRACEPROBE_TYPE_UINT && arg->value.u <= JSON_EXACT_LIMIT)
		return number_put_unsigned(at, arg->value.u);
	return json_put_other_value(at, arg);
}

/* An object. Without `counts` it has only what is known when a trace begins. */
char *json_put_summary(char *at, const struct trace_summary *summary, bool counts);
