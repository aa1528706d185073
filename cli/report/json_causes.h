/* Where the time went, as members of the JSON report. What was not recorded gets no member. */
#pragma once

#include <jansson.h>

#include "analysis/wakers.h"

const char *json_state_name(enum traceprobe_thread_state state);

/* Innermost first. */
void json_set_stack(json_t *item, const char *key, const struct stack *stack);
void json_set_states(json_t *item, const uint64_t state_ns[THREAD_STATES]);
void json_set_wait(json_t *item, const struct wait *wait, uint64_t origin_ns);
json_t *json_of_waits(const struct cause *cause, uint64_t origin_ns);
void json_set_waits(json_t *item, const struct causes *causes, uint64_t origin_ns);

/* States, system calls, functions and waits. */
void json_set_causes(json_t *item, const struct causes *causes, uint64_t origin_ns);
