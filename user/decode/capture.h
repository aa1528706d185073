/* Capture (.tpr) files: how one begins, and reading it. docs/capture-format.md has the layout. */
#pragma once

#include <record.h>

#include "decode/sink.h"
#include "support/error.h"

#define CAPTURE_MAGIC "\x89TPR\r\n\x1a\n"
#define CAPTURE_MAGIC_SIZE 8

struct capture;

/* Reads the header. `fd` stands just after the magic, may be a pipe, and stays the caller's. */
struct capture *capture_open(int fd, const char *name, const struct warnings *warnings,
			     struct traceprobe_error *error);

/* Its origin and settings are known from the start; its counts grow as events are read. */
const struct trace_summary *capture_summary(const struct capture *capture);

/*
 * Decodes the next piece into the sink. Returns the bytes read, 0 after the last event, or a
 * negative errno. A file that is cut short ends with a warning, not an error.
 */
long capture_read(struct capture *capture, struct sink *sink, struct traceprobe_error *error);

/* Sites of the events that it gave live until this. */
void capture_close(struct capture *capture);

/* How a capture file begins. Its records follow, of which the first is the SESSION. */
struct capture_header {
	char magic[CAPTURE_MAGIC_SIZE];
	uint32_t version;
	uint32_t unused;
};

#define CAPTURE_HEADER ((struct capture_header){ CAPTURE_MAGIC, RECORD_VERSION, 0 })

/* The SESSION record that says what the summary does. */
struct record_session capture_session(const struct trace_summary *summary);
