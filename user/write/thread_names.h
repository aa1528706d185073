/*
 * The threads that a trace has named so far. It forgets them all when it grows too large, which
 * only makes their names appear again. A zeroed one is empty.
 */
#pragma once

#include "support/intern.h"

#define THREAD_NAMES_RECENT 256

enum name_news {
	NEW_PROCESS_NAME = 1,
	NEW_THREAD_NAME = 2,
};

struct named_thread {
	int32_t pid, tid;
	uint64_t revision;
	uint64_t name_id;
	/* The format's own, zeroed at first and whenever there is news of the thread's name. */
	_Alignas(8) char notes[96];
};

struct thread_names {
	struct intern threads, processes, names;
	struct named_thread *recent[THREAD_NAMES_RECENT];
};

struct named_thread *thread_names_look_up(struct thread_names *named,
					  const struct traceprobe_thread *thread, unsigned *news);
void thread_names_clear(struct thread_names *named);

/* Sets `news` to the names that must be written. The result, or NULL, lasts until the next call. */
static inline struct named_thread *thread_names_meet(struct thread_names *named,
						     const struct traceprobe_thread *thread,
						     unsigned *news)
{
	struct named_thread *known = named->recent[(uint32_t)thread->tid % THREAD_NAMES_RECENT];

	*news = 0;
	if (known && known->revision == thread->revision && known->tid == thread->tid &&
	    known->pid == thread->pid)
		return known;
	return thread_names_look_up(named, thread, news);
}
