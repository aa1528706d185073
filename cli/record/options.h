/* The command line of `traceprobe record`, and of `top`. */
#pragma once

#include <traceprobe/session.h>

#include "analysis/group.h"
#include "option.h"

/* What record_options_parse returns when there is no exit status yet. */
#define RECORD_GO_ON (-1)

struct record_options {
	struct traceprobe_session_options session;
	struct traceprobe_output_options *outputs;
	size_t output_count;
	uint64_t duration_ns; /* 0 is no limit */
	const char *name;

	/* For the live views. */
	const char *top_help; /* NULL for record */
	const char *metrics, *sort;
	struct group_keys by;
	bool normalize;
	uint64_t window_ns;

	/* As given. The fields above point into these. */
	struct traceprobe_output_options series; /* rotation and the flight recorder */
	struct traceprobe_output_options every;	 /* what all outputs share */
	struct words targets, formats, triggers, functions, function_args, descriptions;
	struct words comms, cgroups, units, redact;
	char *filter, *default_target;
	pid_t *pids;
};

/* Prints the help or the mistake, if there is one. The options need freeing in any case. */
int record_options_parse(struct record_options *options, const char *top_help, int argc,
			 char **argv);
void record_options_free(struct record_options *options);

/* Gives each -o its share of --format and of the options for a series of files. */
int record_outputs_plan(struct record_options *options);
