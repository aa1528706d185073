/* Gathers the values of a site, and the lengths that its strings refer to. */
#pragma once

#include "sites/site.h"

/* The caller sees to it that values, lengths and any frame are RECORD_MAX_VALUES at most. */
struct value_list {
	struct site_value values[RECORD_MAX_VALUES];
	struct operand lengths[RECORD_MAX_VALUES];
	size_t count, length_count;
};

/* `length` is NULL, but for a string that has no NUL. These are false if memory ran out. */
bool value_list_add(struct value_list *list, struct object *object, struct traceprobe_text key,
		    struct operand operand, const struct operand *length);

/* Gives them to the site, after the `frame` of a RECORD_SITE_FRAME site, which may be NULL. */
bool value_list_store(const struct value_list *list, struct object *object,
		      const struct operand *frame, struct site *site);
