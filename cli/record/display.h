/* What `traceprobe record` tells the user: the first line, the live line and the closing lines. */
#pragma once

#include "record/options.h"

struct record_display {
	struct traceprobe_session *session;
	const struct record_options *options;
	struct output_news *told; /* for each output */
	uint64_t previous_ns, previous_events;
	uint64_t largest_backlog, most_sites;
	bool has_begun; /* the first line is out */
};

/* Before the session starts, and after. Free `told` in the end. */
void record_display_init(struct record_display *display, struct traceprobe_session *session,
			 const struct record_options *options);
void record_display_start(struct record_display *display);

/* Tells of failed outputs and new windows, and redraws the live line. */
void record_display_update(struct record_display *display, uint64_t elapsed_ns, bool has_command);

/* Prints the closing lines. False if an output failed. */
bool record_display_finish(struct record_display *display);
