/* The sink that gives events to the caller's callbacks, each through its own filter. */
#pragma once

#include "decode/sink.h"
#include "select/filter.h"
#include "support/array.h"

struct listener {
	struct filter *filter; /* or NULL */
	traceprobe_event_fn *on_event;
	void *context;
	ARRAY(uint8_t) verdicts; /* by site id: 0 if not known yet, or 1 + whether it is selected */
};

struct listeners {
	struct sink sink;
	ARRAY(struct listener) list;
};

int listeners_add(struct listeners *listeners, const char *filter, traceprobe_event_fn *on_event,
		  void *context, struct traceprobe_error *error);
void listeners_free(struct listeners *listeners);
