/*
 * Finds the arrows from a span that sent a `traceparent` to each span that received it. Either may
 * come first, so both are remembered. At a bound all are forgotten, which costs the arrows of the
 * requests that are open just then. A zeroed struct is ready.
 */
#pragma once

#include "support/intern.h"

/* What the instants at an arrow's ends are called. */
#define ARROW_CATEGORY "traceprobe.request"
#define ARROW_NAME "request"
#define ARROW_BOUND 1024

struct arrow_end {
	int32_t pid, tid;
	uint64_t time_ns;
};

struct arrow {
	uint64_t id;
	struct arrow_end from, to;
};

struct arrows {
	struct intern spans;
};

typedef void arrow_fn(void *context, const struct arrow *arrow);

/* Takes a span that is LINKED, and draws each arrow of which it is the second end to come. */
void arrows_find(struct arrows *arrows, const struct traceprobe_event *span, arrow_fn *draw,
		 void *context);

void arrows_free(struct arrows *arrows);
