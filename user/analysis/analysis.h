/*
 * The analysis of a stored trace: a tally of its events, and then passes over the tally's journal.
 * Nothing in this stage prints.
 */
#pragma once

#include <traceprobe/trace.h>

#include "analysis/activity.h"
#include "analysis/outliers.h"
#include "analysis/span_tree.h"
#include "analysis/wakers.h"

struct analysis_options {
	struct tally_options tally;
	bool span_stacks;
	size_t requests;      /* how many to show as trees */
	const char *outliers; /* of the spans with this name; may be NULL */
};

struct analysis {
	struct traceprobe_trace_status status;
	struct tally *tally;	    /* whose arena holds all that follows */
	struct causes *slow_causes; /* for each of the tally's slowest */
	struct call_tree span_stacks;
	struct span_tree requests, commands;
	struct activity activity;
	struct outliers outliers;
};

/* Fills in a zeroed analysis, which is to be freed even after a failure. */
int analysis_read(struct analysis *analysis, const struct analysis_options *options,
		  struct traceprobe_trace_options trace, struct traceprobe_error *error);
void analysis_free(struct analysis *analysis);
