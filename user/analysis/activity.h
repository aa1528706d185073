/* What threads did, where there is no finished span to ask about. */
#pragma once

#include "analysis/causes.h"

/* From one wait for work to the next. */
struct stretch {
	const struct thread_row *thread;
	uint64_t begin_ns, duration_ns;
	struct causes causes;
};

struct activity {
	ARRAY(struct stretch) stretches; /* the longest first; only if the program has no spans */
	/*
	 * Long waits that never ended, by stack. If the program has spans, a thread outside any is
	 * idle rather than stuck.
	 */
	ARRAY(struct wait) stuck;
};

/* Adds the periods that will explain the stretches. */
void activity_find(struct tally *tally, struct activity *activity, struct periods *periods);
