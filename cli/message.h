/* Everything that the CLI says on stderr, and the one way that untrusted text reaches a terminal.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <traceprobe/error.h>

/* Writes text with controls and broken UTF-8 as \xNN. Returns its columns; `to` may be NULL. */
size_t message_escape(FILE *to, const char *text, size_t size);

/* One line, "traceprobe: …". It replaces the live line if one is showing. */
void message_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A traceprobe_warning_fn. */
void message_warning(void *context, const char *text);

/* These print, and return the exit status that goes with the failure. */
int message_failure(const struct traceprobe_error *error);
int message_usage(const char *command, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* For getopt_long's '?' or ':', when opterr is 0 and the option string has a leading ':'. */
int message_bad_option(const char *command, int result, char *const *argv);

/* A line that is redrawn in place. These do nothing unless stderr is a terminal. */
void message_live(const char *format, ...) __attribute__((format(printf, 1, 2)));
void message_progress(const char *label, uint64_t done, uint64_t total);
void message_live_end(void);
