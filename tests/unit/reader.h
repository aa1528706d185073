/* Reads traces that a test holds as text, and shows their events as lines. */
#pragma once

#include <stdio.h>
#include <string.h>

#include <traceprobe/trace.h>

struct reader {
	struct traceprobe_trace_options options; /* a test may set the filter and the window */
	struct traceprobe_trace_status status;
	struct traceprobe_error error;
	int result;
	char *lines; /* "X cat/name pid:tid time+duration key=value…", with times in ns */
	char *warnings;
	FILE *to_lines, *to_warnings;
	traceprobe_event_fn *check; /* may be NULL; its context is `context` */
	void *context;
};

/* `texts` ends with NULL. In them, ' stands for ". */
void reader_read(struct reader *reader, const char *const *texts);
void reader_read_files(struct reader *reader, FILE *const *files, size_t count);
void reader_free(struct reader *reader);

#define READ(reader, ...) reader_read(reader, (const char *const[]){ __VA_ARGS__, NULL })
#define READER(name) struct reader name __attribute__((cleanup(reader_free))) = { 0 }

void reader_show(FILE *to, const struct traceprobe_event *event);

#define assert_lines(reader, expected) \
	do { \
		cr_assert_eq((reader).result, 0, "%s", (reader).error.message); \
		cr_assert(!strcmp((reader).lines, expected), "got:\n%s", (reader).lines); \
	} while (0)

#define assert_warned(reader, part) \
	cr_assert(strstr((reader).warnings, part), "got: %s", (reader).warnings)
