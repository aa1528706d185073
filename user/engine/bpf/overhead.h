/* What traps cost a thread: warns of it, and with --max-overhead switches the hottest sites off. */
#pragma once

#include "engine/bpf/target.h"

struct overhead {
	struct targets *targets;
	double limit;		      /* a percentage, or 0 */
	double nop_ns, breakpoint_ns; /* a trap at one of our sites, and at any other */
	struct link *yardstick;	      /* in our own code, to measure those */
	ARRAY(bool) was_named;	      /* by site id */
};

void overhead_init(struct overhead *overhead, struct targets *targets, double limit);
void overhead_judge(struct overhead *overhead, const struct request *request,
		    const struct request_hot *hot);
void overhead_end(struct overhead *overhead);
