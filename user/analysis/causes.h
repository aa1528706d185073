/* Where the time went in chosen periods of chosen threads, found in one pass over the journal. */
#pragma once

#include "analysis/wait.h"

/* So many of each table come with their longest instance. */
#define CAUSES_SHOWN 3

/* A span, a system call, a function, or the waits at one stack or behind one thread. */
struct cause {
	uint64_t key; /* in its table; the same for the same cause of another period */
	const char *name;
	uint64_t count, total_ns;
	uint64_t asleep_ns, blocked_ns; /* of a system call; the first includes the second */

	uint64_t longest_ns;
	struct bookmark longest;
	struct arguments args; /* of the longest, if the journal has them */
	struct wait *wait;     /* the longest */
	struct waker *chain;   /* that ended it: see wakers.h */

	uint64_t counted_at; /* so that recursion counts once: a sample's number, or a span's begin
			      */
	const void *counted_in;
};

/* Begins zeroed. Its tables are of causes, the largest first. */
struct causes {
	uint64_t state_ns[THREAD_STATES];
	uint64_t samples;
	struct table spans, calls, waits;
	struct table functions, callers; /* samples with it innermost, and anywhere */
	struct table stacks;
	const struct stack *hot_path; /* the longest that most samples begin with, or NULL */
	bool is_settled;
};

enum period_scope {
	PERIOD_INSIDE,	    /* it is a span, and the spans inside it count */
	PERIOD_OVERLAPPING, /* any span that overlaps it counts */
	PERIOD_NO_SPANS,
	PERIOD_CHILDREN, /* it is an async span, which only its children explain */
};

struct period {
	enum period_scope scope;
	uint64_t track; /* the number of a thread or, for PERIOD_CHILDREN, the span's id */
	uint64_t begin_ns, end_ns;
	struct causes *causes; /* periods may share these */
	uint64_t reach_ns;     /* for the search */
};

/* Begins zeroed. */
struct periods {
	struct period *items;
	size_t count, capacity;
	ARRAY(struct cause *) waits; /* all that came with their longest */
};

void periods_add(struct tally *tally, struct periods *periods, struct period period);

/* An async span is not its thread's work, so the thread's states do not explain it. */
void periods_add_span(struct tally *tally, struct periods *periods, const struct kept_span *span,
		      struct causes *causes);

/* Fills in the causes of each period. */
void causes_find(struct tally *tally, struct periods *periods);
