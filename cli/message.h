/* What the CLI says on stderr, and the exit status that goes with it. */
#pragma once

#include <traceprobe/error.h>

/* One line, "traceprobe: …". It replaces the live line if one is showing. */
void message_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A traceprobe_warning_fn. */
void message_warning(void *context, const char *text);

/* These print, and return the exit status that goes with the failure. */
int message_failure(const struct traceprobe_error *error);
int message_usage(const char *command, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The exit status of a command whose result is on stdout, with a message if some was lost. */
int message_finish_stdout(void);
