/* A decoded event as position-independent bytes, which carry all that it points to but its site. */
#pragma once

#include <stdbool.h>

#include <traceprobe/event.h>

#define PACKED_MAX_ARGS 256
#define PACKED_MAX_FRAMES 256

/* An event and the storage behind it. Its texts point into the packed bytes. */
struct unpacked {
	struct traceprobe_event event;
	struct traceprobe_thread thread, end_thread;
	struct traceprobe_arg args[PACKED_MAX_ARGS];
	struct traceprobe_text frames[PACKED_MAX_FRAMES];
};

/* An upper bound of what packed_write needs. */
size_t packed_bound(const struct traceprobe_event *event);

/* Returns the size written. */
size_t packed_write(const struct traceprobe_event *event, void *buffer);

/*
 * False if the bytes, which are untrusted, are malformed. The event comes back with no site and not
 * REGULAR; `site_id` is that of the site it had, or 0.
 */
bool packed_read(const void *bytes, size_t size, struct unpacked *out, uint32_t *site_id);
