/* What a KEY of --by or --where names in an event. */
#pragma once

#include <stdbool.h>

#include <traceprobe/event.h>

enum field_kind {
	FIELD_NAME,
	FIELD_DURATION,
	FIELD_THREAD,
	FIELD_PROCESS,
	/* An argument with one of these keys comes first. */
	FIELD_CATEGORY,
	FIELD_TID,
	FIELD_PID,
	FIELD_ARGUMENT,
};

struct field {
	enum field_kind kind;
	struct traceprobe_text key; /* points into what was parsed */
};

/* "args.KEY" is always an argument. */
struct field field_parse(struct traceprobe_text key);

/* False if the event has no such field. A thread or process with no name is its number. */
bool field_read(const struct field *field, const struct traceprobe_event *event,
		struct traceprobe_arg *value);

/* NULL if there is none. */
const struct traceprobe_arg *field_find_arg(const struct traceprobe_event *event,
					    struct traceprobe_text key);

/* False for text and for null. A long double holds any 64-bit integer exactly. */
bool field_number(const struct traceprobe_arg *value, long double *number);

/* Whether a name is the pattern itself, or matches it as a glob. */
bool field_matches(const char *pattern, const char *name);
