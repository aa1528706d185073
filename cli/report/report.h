/* What the forms of a report are drawn from. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/order.h"

struct input {
	const char *label;
	uint64_t from_ns; /* of --from */
	struct analysis analysis;
};

struct report {
	struct input trace;
	struct input baseline;	      /* with --compare */
	const struct change *changes; /* NULL without it */
	struct analysis_options options;
};
