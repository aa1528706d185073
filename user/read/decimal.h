/* JSON numbers, read without the rounding of a double. Each is false for any other text. */
#pragma once

#include <stdbool.h>

#include <traceprobe/event.h>

/* Microseconds, to the nearest nanosecond. Also false if that does not fit. */
bool decimal_to_ns(struct traceprobe_text text, int64_t *ns);

/* A whole number of at most 64 bits, in its shortest form, as an INT or else a UINT. */
bool decimal_to_integer(struct traceprobe_text text, struct traceprobe_arg *arg);

/* The same, where it may end in a point and zeroes, as pandas and spreadsheets save it. */
bool decimal_to_whole(struct traceprobe_text text, struct traceprobe_arg *arg);

/* "0x" and up to sixteen hex digits. */
bool hex_to_integer(struct traceprobe_text text, uint64_t *value);
