/* Counted text. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include <traceprobe/event.h>

#define TEXT(literal) ((struct traceprobe_text){ literal, sizeof(literal) - 1 })

static inline struct traceprobe_text text_of(const char *string)
{
	return (struct traceprobe_text){ string, strlen(string) };
}

static inline bool text_equal(struct traceprobe_text a, struct traceprobe_text b)
{
	return a.size == b.size && (a.data == b.data || !a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool arg_has_text(const struct traceprobe_arg *arg)
{
	const unsigned types = 1U << TRACEPROBE_TYPE_STRING | 1U << TRACEPROBE_TYPE_CUT_STRING |
			       1U << TRACEPROBE_TYPE_JSON;

	return types >> arg->type & 1;
}

static inline bool text_begins(struct traceprobe_text text, struct traceprobe_text prefix)
{
	return text.size >= prefix.size &&
	       text_equal((struct traceprobe_text){ text.data, prefix.size }, prefix);
}
