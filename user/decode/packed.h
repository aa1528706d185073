/*
 * A decoded event as position-independent bytes: the one form in which events are kept, in files
 * and in memory. Its thread is packed apart, as many events share that, and its site not at all.
 */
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
	struct traceprobe_text frames[PACKED_MAX_FRAMES], waker_frames[PACKED_MAX_FRAMES];
	uint32_t site_id; /* of the site that it had, or 0 */
};

/* Upper bounds of what the two functions below write. */
size_t packed_bound(const struct traceprobe_event *event);
size_t packed_thread_bound(const struct traceprobe_thread *thread);

/* Whether its category, name and keys are its site's, and so need not be written. */
static inline bool packed_can_omit_names(const struct traceprobe_event *event)
{
	return event->flags & TRACEPROBE_EVENT_REGULAR && event->site &&
	       event->arg_count == event->site->arg_count;
}

/* Each returns the size written. */
size_t packed_write(const struct traceprobe_event *event, bool omits_names, void *buffer);
size_t packed_thread_write(const struct traceprobe_thread *thread, void *buffer);

/*
 * Each is false if the bytes, which are untrusted, are malformed. The event comes back with no site
 * and not REGULAR. `thread` is NULL for an event of capture version 1, which holds its own.
 */
bool packed_read(const void *bytes, size_t size, const struct traceprobe_thread *thread,
		 struct unpacked *out);
bool packed_thread_read(const void *bytes, size_t size, struct traceprobe_thread *out);

/* `site` may be NULL. False if names were omitted that it cannot give. */
bool packed_set_site(struct unpacked *out, const struct traceprobe_site *site, bool omits_names);
