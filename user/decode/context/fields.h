/* Makes arguments of the fields in which BPF has copied those of a system call. */
#pragma once

#include <stdbool.h>

#include <record_context.h>
#include <traceprobe/event.h>

struct field_args {
	struct traceprobe_arg *args; /* with room for RECORD_KEYS more than it began with */
	uint32_t count;
	size_t text_size;
	char text[8192]; /* of the values that do not point into the fields */
};

static inline void field_args_begin(struct field_args *args, struct traceprobe_arg *storage,
				    uint32_t count)
{
	args->args = storage;
	args->count = count;
	args->text_size = 0;
}

/* False if they are malformed. */
bool fields_read(struct field_args *args, const uint8_t *at, const uint8_t *end);
