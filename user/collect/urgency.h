/* Whether a reader of the spool may wait for its own receiver as long as it likes. */
#pragma once

/* How often a reader that waits looks at it. */
#define URGENCY_POLL_MS 10

enum urgency {
	URGENCY_NONE,
	URGENCY_NO_ROOM, /* its backlog must shrink, or the collector will have to wait for it */
	URGENCY_ENDING,	 /* the recording is over */
};
