/* Reads a capture (.tpr) file of any version. */
#pragma once

#include "decode/sink.h"
#include "support/error.h"

struct capture;

/* Reads the header. `fd` stands just after the magic, may be a pipe, and stays the caller's. */
struct capture *capture_open(int fd, const char *name, const struct warnings *warnings,
			     struct traceprobe_error *error);

/* Its origin and settings are known from the start; its counts grow as events are read. */
const struct trace_summary *capture_summary(const struct capture *capture);

/* False for version 1's files of decoded events, which have no ids, depths or self times. */
bool capture_has_ids(const struct capture *capture);

/*
 * Decodes the next piece into the sink. Returns the bytes read, 0 after the last event, or a
 * negative errno. A file that is cut short ends with a warning, not an error.
 */
long capture_read(struct capture *capture, struct sink *sink, struct traceprobe_error *error);

/* Sites of the events that it gave live until this. */
void capture_close(struct capture *capture);

/*
 * For the file of records that `fd` was writing when it failed. Notes in its header, which takes no
 * room, that the session had `due` events and losses. Returns how many events a reader finds in it,
 * who will count the rest as lost, or a negative errno.
 */
int64_t capture_note_failure(int fd, uint64_t due);
