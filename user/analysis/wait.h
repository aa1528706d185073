/* One wait of kernel.wait, read back from the journal. */
#pragma once

#include "analysis/journal.h"
#include "analysis/tally.h"

struct wait {
	struct thread_name thread;
	uint64_t begin_ns, duration_ns;
	enum traceprobe_thread_state state;
	bool unfinished, before_attach;
	struct arguments args; /* of the system call that it is in */
	const struct stack *stack;
	/* Who ended it or, if it is for a CPU, who had that. No tid and no name: an interrupt. */
	struct thread_name waker;
	const struct stack *waker_stack; /* or NULL */
};

/* False if memory ran out. Wakers' stacks join the tally's waits, with no weight. */
bool wait_read(struct tally *tally, struct bookmark bookmark, struct wait *wait);
