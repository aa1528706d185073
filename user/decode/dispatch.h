/* Takes stamped records and batches from the window, in order, to the timeline. */
#pragma once

#include "decode/timeline.h"
#include "decode/window.h"

struct dispatch {
	struct timeline timeline;
	struct site_table sites;
	struct hit hit;
	uint64_t max_string;
	uint64_t lost_reported; /* the sum of the gaps that records have told of */
	bool is_corrupt;
};

/* A window_take_fn, whose context is a struct dispatch. */
void dispatch_take(void *context, const uint8_t *bytes, struct run *run, uint64_t limit,
		   uint64_t ceiling);
