/* Takes stamped records and batches from the reorder buffer, in order, to the timeline. */
#pragma once

#include "decode/reorder.h"
#include "decode/timeline.h"

struct dispatch {
	struct timeline timeline;
	struct site_table sites;
	struct hit hit;
	uint64_t max_string;
	uint64_t last_switch; /* the time of the latest CATEGORY record that has come */
	uint64_t last_clock;  /* the time of the CLOCK before this release */
	uint64_t horizon;     /* no batch that has waited for a release can be later */
	bool is_corrupt;
};

/* A reorder_take_fn, whose context is a struct dispatch. */
void dispatch_take(void *context, const uint8_t *bytes, struct run *run, uint64_t limit,
		   uint64_t ceiling);

/* batch.c. As dispatch_take, for a run that is a batch. */
void batch_take(struct dispatch *dispatch, const uint8_t *bytes, struct run *run, uint64_t limit,
		uint64_t ceiling);
