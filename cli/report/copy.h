/* An event's texts and arguments, copied so that they outlive its delivery. */
#pragma once

#include <stdbool.h>

#include <traceprobe/event.h>

/* A C string, in which U+FFFD stands for any NUL. */
char *copy_text(struct traceprobe_text text);

/* Their keys and texts are such strings. */
struct traceprobe_arg *copy_args(const struct traceprobe_event *event);
void copy_free_args(struct traceprobe_arg *args, size_t count);

bool arg_has_text(const struct traceprobe_arg *arg);
