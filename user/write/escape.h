/* Bytes from the traced process as UTF-8 that is safe where it is going. */
#pragma once

#include <traceprobe/event.h>

/* No byte grows to more than this. */
#define ESCAPE_GROWTH 6

enum escape_style {
	ESCAPE_JSON,	 /* the inside of a string */
	ESCAPE_TERMINAL, /* no controls, and bytes that are not UTF-8 as \xNN */
	ESCAPE_BINARY,	 /* only NUL and bytes that are not UTF-8 change, to U+FFFD */
};

char *escape_put(char *at, struct traceprobe_text text, enum escape_style style);

/* The start of a longer string: drops a character that the cut split, and adds an ellipsis. */
char *escape_put_cut(char *at, struct traceprobe_text text, enum escape_style style);

/* JSON text as it is, but on one line. */
char *escape_put_json_value(char *at, struct traceprobe_text json);
