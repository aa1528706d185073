/*
 * The threads that a trace has named so far. It forgets them all when it grows too large, which
 * only makes their names appear again. A zeroed roster is empty.
 */
#pragma once

#include "support/intern.h"

#define ROSTER_RECENT 256

enum roster_news {
	ROSTER_PROCESS_NAME = 1,
	ROSTER_THREAD_NAME = 2,
};

struct roster_thread {
	int32_t pid, tid;
	uint64_t revision;
	uint64_t name_id;
	/* The format's own, zeroed at first and whenever there is news of the thread's name. */
	_Alignas(8) char notes[96];
};

struct roster {
	struct intern threads, processes, names;
	struct roster_thread *recent[ROSTER_RECENT];
};

struct roster_thread *roster_look_up(struct roster *roster, const struct traceprobe_thread *thread,
				     unsigned *news);
void roster_clear(struct roster *roster);

/* Sets `news` to the names that must be written. The result, or NULL, lasts until the next call. */
static inline struct roster_thread *
roster_meet(struct roster *roster, const struct traceprobe_thread *thread, unsigned *news)
{
	struct roster_thread *known = roster->recent[(uint32_t)thread->tid % ROSTER_RECENT];

	*news = 0;
	if (known && known->revision == thread->revision && known->tid == thread->tid &&
	    known->pid == thread->pid)
		return known;
	return roster_look_up(roster, thread, news);
}
