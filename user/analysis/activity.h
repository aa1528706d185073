/* What threads did, for a trace that has no spans to ask about. */
#pragma once

#include "analysis/causes.h"

/* From one wait for work to the next. */
struct stretch {
	const struct thread_row *thread;
	uint64_t begin_ns, duration_ns;
	struct causes causes;
};

struct activity {
	ARRAY(struct stretch) stretches; /* the longest first */
	/* Waits that never ended, and began before the recording or took most of it. By stack. */
	ARRAY(struct wait) stuck;
};

/* Adds the periods that will explain the stretches. */
void activity_find(struct tally *tally, struct activity *activity, struct periods *periods);
