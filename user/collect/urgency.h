/* Whether a reader of the spool may wait for its own receiver as long as it likes. */
#pragma once

enum urgency {
	URGENCY_NONE,
	URGENCY_NO_ROOM, /* its backlog can grow no more, and the collector is waiting for it */
	URGENCY_ENDING,	 /* the recording is over */
};
