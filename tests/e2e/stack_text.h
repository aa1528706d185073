/* The stacks of samples and waits, as text. */
#pragma once

#include "harness.h"

/* The frames in that argument, innermost first, with a space before and after each. */
const char *stack_text(const json_t *event, const char *key);

/* The samples or waits whose stack has this text in it. */
json_t *events_through(const struct trace *trace, const char *category, const char *frames);

/* The longest wait in that state whose stack has this text in it. There must be one. */
json_t *wait_through(const struct trace *trace, const char *state, const char *frames);

/* The argument's text, or "" if it has none. */
const char *event_arg_text(const json_t *event, const char *key);
