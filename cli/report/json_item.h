/* Builds the JSON report's objects. A failed allocation ends the program. */
#pragma once

#include <jansson.h>

#include "analysis/group.h"

/* Takes the value over. */
void item_set(json_t *object, const char *key, json_t *value);
void item_set_count(json_t *object, const char *key, uint64_t count);
void item_set_args(json_t *item, const char *member, struct arguments args);
void item_set_thread(json_t *item, const struct thread_name *thread);

/* These return what they have added. */
json_t *item_add_list(json_t *object, const char *key);
json_t *item_add(json_t *list);
json_t *item_add_titled(json_t *list, const struct title *title);
json_t *item_add_span_title(json_t *list, const struct title *title);

/* As in a JSON trace. */
json_t *json_of_value(const struct traceprobe_arg *arg);
