/* The flows that have begun and not ended. A zeroed table is empty. */
#pragma once

#include "decode/span_ids.h"

#define FLOWS_MAX (1U << 18)

struct flow_key {
	uint64_t given; /* the program's id */
	uint32_t name;	/* a hash of it and the category */
	int32_t pid;
};

struct flows {
	struct flow_slot *slots;
	struct flow_latest *latest; /* for each slot */
	uint64_t last_id;
	uint64_t doubtful_id; /* up to this one, a flow's end may have been lost */
};

enum flow_option {
	FLOW_ANY_NAME = 1,    /* the name in the key does not count */
	FLOW_STEP_BEGINS = 2, /* a step of no flow begins one */
	FLOW_BEGIN_STEPS = 4, /* a begin of an open flow is a step */
};

struct flow_point {
	struct flow_key key;
	unsigned options;
	enum traceprobe_event_kind kind;
	uint64_t time;
	struct span_ids *holder; /* the span that it is directly in, or a SPAN_IDS_NONE */
	uint64_t holder_time;	 /* when that began */
};

/*
 * Returns the flow's id, or 0 if there is none, and leaves in `kind` what the point turned out to
 * be. A holder with no parent gets one, and a SPAN_IDS_NONE becomes the holder of the point before.
 */
uint64_t flows_follow(struct flows *flows, struct flow_point *point);

void flows_free(struct flows *flows);
