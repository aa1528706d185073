/*
 * What a report knows about a trace. Nothing here prints.
 *
 *	tally.c		counts events as they come, and notes intervals in a journal
 *	slowest.c	keeps the slowest single spans
 *	replay.c	goes back through the journal for self times, stacks and causes
 *	order.c		sorts span names, and sets them against a baseline's
 */
#pragma once

#include <traceprobe/trace.h>

#include "report/distribution.h"
#include "report/journal.h"
#include "report/table.h"

#define THREAD_STATES (TRACEPROBE_THREAD_BLOCKED + 1)
#define CACHE_SLOTS 1024

/* The start of each record that stands for all the events of one category and name. */
struct title {
	char *category, *name;
	uint32_t number;
};

struct span_name {
	struct title title;
	bool is_async, is_syscall;
	struct distribution durations; /* of the finished spans only */
	uint64_t self_ns, p50_ns, p99_ns;
	uint64_t unfinished, longest_unfinished_ns;
	uint64_t slow_floor_ns; /* a span must last longer to be among the slowest */
};

struct counter {
	struct title title;
	uint64_t count;
	struct traceprobe_arg min, max, last;
};

/* An instant or a notice. */
struct mark {
	struct title title;
	uint64_t count, first_ns;
	struct traceprobe_arg *args; /* of a notice's first occurrence */
	uint32_t arg_count;
};

struct function {
	char *name;
	uint64_t self, total; /* samples with it innermost, and anywhere */
	uint64_t counted_at;  /* the latest sample in `total`, as recursion repeats a function */
};

/* A path from an outermost span or function inward. */
struct stack {
	const struct stack *outer;
	const char *name;
	bool unfinished;
	uint64_t weight; /* self time, or samples */
};

/* A system call or a function, inside one slow span. */
struct cause {
	const char *name;
	uint64_t count, total_ns, asleep_ns;
};

struct thread_tally {
	int32_t pid, tid;
	char *name;
	uint32_t number;
};

struct slow_span {
	struct span_name *name;
	const struct thread_tally *thread;
	uint64_t begin_ns, duration_ns;
	struct traceprobe_arg *args; /* keys and texts are C strings */
	uint32_t arg_count;
	uint64_t state_ns[THREAD_STATES];
	uint64_t samples;
	struct table calls, functions; /* of struct cause */
	struct slow_span *next_on_thread;
};

enum stack_kind {
	STACKS_NONE,
	STACKS_OF_SPANS,
	STACKS_OF_SAMPLES
};

struct tally {
	const char *label; /* names the inputs */
	struct traceprobe_trace_status status;
	uint64_t first_ns, last_ns, samples;
	struct table span_names, counters, instants, notices, functions, threads, stacks;
	enum stack_kind stack_kind;
	struct slow_span *slowest; /* the slowest first */
	size_t slow_count, slow_limit;

	struct journal journal;
	char *key;
	size_t key_room;
	struct cached_title {
		const struct traceprobe_site *site;
		enum traceprobe_event_kind kind;
		void *record;
	} titles_by_site[CACHE_SLOTS];
	struct cached_thread {
		uint64_t revision;
		struct thread_tally *record;
	} threads_by_revision[CACHE_SLOTS];
};

struct tally *tally_new(const char *label, size_t slow_limit, enum stack_kind stack_kind);
int tally_read(struct tally *tally, struct traceprobe_trace_options options,
	       struct traceprobe_error *error);
void tally_free(struct tally *tally);

struct stack *tally_stack(struct tally *tally, const struct stack *outer, const char *name,
			  bool unfinished);

/* For a finished span that is over its name's floor. */
void slowest_offer(struct tally *tally, struct span_name *name, const struct thread_tally *thread,
		   const struct traceprobe_event *event);
void slowest_free(struct tally *tally);

/* The largest first. The list ends with NULL. */
struct cause **slowest_causes(const struct table *causes);

void replay_journal(struct tally *tally);

enum sort_key {
	SORT_TOTAL,
	SORT_SELF,
	SORT_COUNT,
	SORT_P50,
	SORT_P99,
	SORT_MAX,
	SORT_NAME,
	SORT_CHANGE,
};

/* One span name in two traces. It has no finished span in a trace whose side is NULL. */
struct change {
	const struct span_name *before, *after, *either;
	double added_ns; /* the change of its mean, times its count now */
};

/* These lists end with NULL, and are the caller's to free. */
struct span_name **order_span_names(const struct tally *tally, enum sort_key key);
struct function **order_functions(const struct tally *tally);
void **order_by_title(const struct table *titled);

/* This one ends with a change whose `either` is NULL. */
struct change *order_changes(const struct tally *baseline, const struct tally *tally,
			     enum sort_key key);
