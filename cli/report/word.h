/* Figures as a report shows them. */
#pragma once

#include <traceprobe/event.h>

/* A short text, returned by value so that it needs no freeing. */
struct word {
	char text[48];
};

struct word word_of_duration(uint64_t ns);    /* three digits: "1.25ms" */
struct word word_of_duration_up(uint64_t ns); /* the same, never rounded down */
struct word word_of_moment(uint64_t ns);      /* to the microsecond, as --from takes it */
struct word word_of_count(uint64_t count);    /* "12,500" */
struct word word_of_share(uint64_t part, uint64_t whole);
struct word word_of_value(const struct traceprobe_arg *arg); /* any type that has no text */
struct word word_of_trace_id(const uint8_t id[16]);
