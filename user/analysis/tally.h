/*
 * All that can be counted as events go by. For a stored trace, analysis.h goes on from here. A live
 * view needs no more than this, and its memory is bounded:
 *
 *	tally_new -> tally_take as a session's listener -> tally_settle -> order.h -> draw
 *
 * It may go on taking events after that. For the figures of the last few seconds, keep a tally for
 * each second, and merge those into a new one to draw.
 */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/distribution.h"
#include "analysis/syscalls.h"
#include "analysis/tape.h"

#define THREAD_STATES (TRACEPROBE_THREAD_BLOCKED + 1)

enum span_source {
	SPAN_OF_PROGRAM,
	SPAN_OF_SYSCALL,
	SPAN_OF_PROCESS,
};

struct span_row {
	struct title title;
	enum span_source source;
	struct distribution durations; /* of the finished spans only */
	uint64_t self_ns;
	uint64_t unfinished, longest_unfinished_ns;

	/* Set by tally_settle. */
	uint64_t total_ns, p50_ns, p99_ns;
	bool is_idle; /* a system call in which threads mostly wait for work, outside any span */

	uint64_t outermost_ns; /* the time of those that are in no other span */
	uint64_t recursive_ns; /* and in another of this row; only recursion.h finds it */
	uint64_t latest_begin_ns;
	bool may_recurse;
	uint64_t slow_floor_ns; /* no more than slowest_floor */
};

struct counter_row {
	struct title title;
	uint64_t count;
	struct traceprobe_arg min, max, last;
};

/* `more` is the later. `row` may be NULL. */
void counter_row_add(struct counter_row *row, const struct counter_row *more);

/* Of instants, or of notices. */
struct instant_row {
	struct title title;
	uint64_t count, first_ns;
	enum traceprobe_notice notice;
	struct arguments args; /* of a notice's first occurrence */
};

struct thread_row {
	struct thread_name thread;
	uint32_t number;
	bool has_states, has_unfinished_span;
	uint64_t first_ns, last_ns;	  /* of its states, samples and waits; 0 with none */
	uint64_t state_ns[THREAD_STATES]; /* by kernel.sched */
	uint64_t wait_ns[THREAD_STATES];  /* by kernel.wait */
	struct peer peer;
};

struct tally_options {
	struct group_keys by;
	bool normalize;
	size_t group_limit; /* the rows of each table; 0 is GROUP_LIMIT */
	size_t slowest;	    /* how many to list */

	/* For analysis.h. */
	bool is_stored;	  /* threads, stacks and the journal too, which all grow with the trace */
	bool has_details; /* the journal has one for every span */
	bool has_args;	  /* and every span's arguments */
};

struct tally {
	struct tally_options options;
	struct arena arena;
	uint64_t first_ns, last_ns;			 /* with no event, the first is the later */
	struct table spans, counters, instants, notices; /* of rows */
	struct slowest slowest; /* more than were asked for, until it is settled */

	/* Of a stored trace. */
	struct table threads;
	struct call_tree samples, waits;
	uint64_t sample_count, cut_stacks;
	bool has_kernel_events; /* other than processes */
	struct syscalls syscalls;
	struct tape journal;
	uint64_t long_spans;

	struct grouping grouping;
	struct cached_thread {
		uint64_t revision;
		struct thread_row *row;
	} threads_by_revision[GROUP_CACHE_SLOTS];
};

/* NULL if memory ran out. */
struct tally *tally_new(const struct tally_options *options);
void tally_free(struct tally *tally);

/* A traceprobe_event_fn, whose context is the tally. */
void tally_take(void *context, const struct traceprobe_event *event);

/* Adds a live tally to one of earlier events, with the same options. */
void tally_merge(struct tally *into, const struct tally *from);

/* Works out the figures, or says why they would be wrong. */
int tally_settle(struct tally *tally, struct traceprobe_error *error);

/* NULL if the trace has no event of that thread. */
struct thread_row *tally_thread(const struct tally *tally, int32_t pid, int32_t tid);

/* Whether any span that is the program's own has finished. */
bool tally_has_spans(const struct tally *tally);
