/* A live view of a recording: the screen of `top`, or the endpoint of --metrics. */
#pragma once

#include "record/options.h"

/* Its functions all run on the thread that dispatches the session. */
struct record_view {
	/* Once the command is forked, and before the session starts. Returns 0 or an exit status.
	 */
	int (*open)(struct record_view *view, struct traceprobe_session *session);
	/* After each dispatch, and at least ten times a second. */
	void (*update)(struct record_view *view);
	/* After the last event, if the session started. */
	void (*finish)(struct record_view *view);
	int fd; /* update has work when it is readable; or -1 */
};

/* Runs a session to its end, and returns the exit status. `view` may be NULL. */
int record_run(const struct record_options *options, struct record_view *view);
