/* Warns of the gaps that a trace marks: once for each kind and process, for the first few. */
#pragma once

#include <stdatomic.h>

#include "decode/notice.h"
#include "support/error.h"

#define GAP_WARNINGS_PIDS 5

/* Each output of a session has one, and the first to come to a gap gives the warning. */
struct gap_warnings {
	struct warnings warnings;
	atomic_uint *given; /* by all of them */
	unsigned found;
	struct {
		int32_t pids[GAP_WARNINGS_PIDS];
		unsigned count;
	} kinds[NOTICE_KINDS];
};

/* A traceprobe_event_fn for notices, whose context is a struct gap_warnings. */
void gap_warnings_hear(void *context, const struct traceprobe_event *notice);
