/* Notices: the instants in which a trace tells of itself. */
#pragma once

#include <stdbool.h>

#include <traceprobe/event.h>

#define NOTICE_KINDS (TRACEPROBE_NOTICE_QUERY_CUT + 1)

/* The caller adds its arguments. */
struct traceprobe_event notice_event(enum traceprobe_notice notice,
				     const struct traceprobe_thread *thread, uint64_t time_ns);

/* Files keep only the name. NONE if it is not one that we know. */
enum traceprobe_notice notice_named(struct traceprobe_text name);

/* Whether it stands for an unknown number of missing events. */
static inline bool notice_is_gap(enum traceprobe_notice notice)
{
	return notice == TRACEPROBE_NOTICE_TAIL_MISSING ||
	       notice == TRACEPROBE_NOTICE_ATTACHED_LATE ||
	       notice == TRACEPROBE_NOTICE_DAMAGED_BATCH;
}
