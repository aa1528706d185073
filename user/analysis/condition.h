/* The 'KEY OP VALUE' of --where. */
#pragma once

#include <traceprobe/error.h>

#include "analysis/field.h"

#define CONDITION_SPACE " \t\r\n"

/* Bits for the orders that satisfy it. */
enum comparison {
	COMPARE_LESS = 1,
	COMPARE_EQUAL = 2,
	COMPARE_GREATER = 4,
	COMPARE_GLOB = 8,
};

/* Takes the operator at `*text`. Returns 0 if there is none. */
unsigned comparison_parse(const char **text);
bool comparison_holds(unsigned comparison, long double left, long double right);

struct condition {
	char *text; /* a copy, which holds the key and the value */
	struct field field;
	unsigned comparison;
	const char *value;
	bool is_number;
	long double number; /* a time is in nanoseconds */
	bool has_met_field;
};

int condition_parse(struct condition *condition, const char *text, struct traceprobe_error *error);
void condition_free(struct condition *condition);

/* An event that lacks the field satisfies no condition on it. */
bool condition_holds(struct condition *condition, const struct traceprobe_event *event);
