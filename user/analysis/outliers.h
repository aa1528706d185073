/*
 * What sets the slowest 1% of some spans apart from the rest. Among many candidates one will always
 * look odd by chance, so a finding must be both large and unlikely.
 */
#pragma once

#include "analysis/causes.h"

enum finding_kind {
	/* `slow` and `rest` are shares of the spans, or for a function of their samples. */
	FINDING_VALUE,	  /* an argument has `value` */
	FINDING_AT_LEAST, /* or is no less */
	FINDING_FUNCTION,
	/* They are nanoseconds for each span. */
	FINDING_SPAN,
	FINDING_SYSCALL,
	FINDING_STATE,
	FINDING_WAIT,
};

struct finding {
	enum finding_kind kind;
	const char *name;
	struct traceprobe_arg value;
	enum traceprobe_thread_state state;
	const struct cause *wait;
	double slow, rest;
	double strength; /* up to 1 */
};

struct outliers {
	uint64_t count, slow_count;
	uint64_t least_slow_ns;
	double slow_mean_ns, rest_mean_ns;
	ARRAY(struct finding) findings; /* the strongest first */
	struct causes slow_causes, rest_causes;
};

/* `name` may be a glob. The tally has details and arguments. */
void outliers_find(struct tally *tally, const char *name, struct outliers *outliers);
