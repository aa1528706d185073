/* Reads and writes capture (.tpr) files: a header, then records. docs/capture-format.md has them.
 */
#pragma once

#include "support/error.h"
#include "write/format.h"

#define CAPTURE_MAGIC "\x89TPR\r\n\x1a\n"
#define CAPTURE_MAGIC_SIZE 8

struct capture;

/* Reads the header. `fd` stands just after the magic, may be a pipe, and stays the caller's. */
struct capture *capture_open(int fd, const char *name, const struct warnings *warnings,
			     struct traceprobe_error *error);

/* Its origin and settings are known from the start; its counts grow as events are read. */
const struct trace_summary *capture_summary(const struct capture *capture);

/*
 * Decodes the next piece, about a megabyte, into the sink. Returns the bytes read, 0 after the last
 * event, or a negative errno. A file that is cut short ends with a warning, not an error.
 */
long capture_read(struct capture *capture, struct sink *sink, struct traceprobe_error *error);

/* Sites of the events that it gave live until this. */
void capture_close(struct capture *capture);

/* The "tpr" format for events that are already decoded: parts, snapshots and `convert`. */
struct sink *capture_sink_open(struct destination *destination, const struct trace_summary *summary,
			       struct traceprobe_error *error);
