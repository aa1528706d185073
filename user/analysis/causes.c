#include "analysis/causes.h"

#include <sys/param.h>

/* The periods of one thread or span, by their begins: an implicit interval tree. */
struct track {
	struct period *periods;
	size_t count;
	struct interval call;		   /* the latest system call that was met */
	uint64_t gap_begin_ns, gap_end_ns; /* a time with no period, where the next is likely too */
};

struct search {
	struct tally *tally;
	const struct cursor *cursor;
	const struct track *track;
};

void periods_add(struct tally *tally, struct periods *periods, struct period period)
{
	(void)ARENA_PUSH(&tally->arena, *periods, period);
}

void periods_add_span(struct tally *tally, struct periods *periods, const struct kept_span *span,
		      struct causes *causes)
{
	bool is_async = span->title->is_async;

	if (!is_async || tally->options.has_details)
		periods_add(tally, periods,
			    (struct period){ is_async ? PERIOD_CHILDREN : PERIOD_INSIDE,
					     is_async ? span->span_id : span->thread_number,
					     span->begin_ns, span->begin_ns + span->duration_ns,
					     .causes = causes });
}

static uint64_t overlap(const struct period *period, uint64_t begin_ns, uint64_t end_ns)
{
	begin_ns = MAX(begin_ns, period->begin_ns);
	end_ns = MIN(end_ns, period->end_ns);
	return end_ns > begin_ns ? end_ns - begin_ns : 0;
}

static struct cause *cause_of(const struct search *search, struct table *causes, uint64_t key,
			      const char *name)
{
	struct cause *cause =
		table_get(&search->tally->arena, causes, TABLE_KEY(key), sizeof(*cause));

	if (cause) {
		cause->key = key;
		cause->name = name;
	}
	return cause;
}

static void cause_add(const struct search *search, struct cause *cause, uint64_t ns)
{
	if (!cause)
		return;
	cause->count++;
	cause->total_ns += ns;
	if (ns > cause->longest_ns) {
		cause->longest_ns = ns;
		cause->longest = search->cursor->bookmark;
	}
}

static const struct span_row *row_of(const struct tally *tally, const struct interval *span)
{
	return tally->spans.items[span->subject];
}

static struct cause *cause_of_span(const struct search *search, struct causes *causes,
				   const struct interval *span)
{
	const struct span_row *row = row_of(search->tally, span);

	return cause_of(search, row->source == SPAN_OF_SYSCALL ? &causes->calls : &causes->spans,
			span->subject, row->title.name);
}

static void explain_span(const struct search *search, const struct period *period, uint64_t ns)
{
	const struct interval *span = &search->cursor->interval;
	bool is_around = span->begin_ns <= period->begin_ns && span->end_ns >= period->end_ns;
	struct cause *cause;

	if (period->scope == PERIOD_NO_SPANS || (period->scope == PERIOD_INSIDE && is_around))
		return;
	cause = cause_of_span(search, period->causes, span);
	if (!cause || (cause->counted_in == period && span->begin_ns >= cause->counted_at))
		return;
	cause->counted_in = period;
	cause->counted_at = span->begin_ns;
	cause_add(search, cause, ns);
}

static void explain_state(const struct search *search, const struct period *period, uint64_t ns)
{
	const struct interval *state = &search->cursor->interval, *call = &search->track->call;
	uint64_t in_call_ns = overlap(period, MAX(state->begin_ns, call->begin_ns),
				      MIN(state->end_ns, call->end_ns));
	struct cause *cause;

	period->causes->state_ns[state->subject] += ns;
	if (state->subject < TRACEPROBE_THREAD_SLEEPING || !in_call_ns ||
	    period->scope == PERIOD_NO_SPANS ||
	    !(cause = cause_of_span(search, period->causes, call)))
		return;
	cause->asleep_ns += in_call_ns;
	cause->blocked_ns += state->subject == TRACEPROBE_THREAD_BLOCKED ? in_call_ns : 0;
}

static void explain_sample(const struct search *search, struct causes *causes)
{
	const struct stack *stack =
		search->tally->samples.stacks.items[search->cursor->interval.subject];
	const char *name = stack_function(stack)->name;

	causes->samples++;
	cause_add(search, cause_of(search, &causes->functions, (uintptr_t)name, name), 0);
	for (; stack; stack = stack->outer) {
		struct cause *caller =
			cause_of(search, &causes->callers, (uintptr_t)stack->name, stack->name);

		cause_add(search, cause_of(search, &causes->stacks, stack->number, stack->name), 0);
		if (caller && caller->counted_at != causes->samples) {
			caller->counted_at = causes->samples;
			caller->count++;
		}
	}
}

/* A thread is preempted anywhere, so its waits for a CPU are told apart by who had that. */
static void explain_wait(const struct search *search, struct causes *causes, uint64_t ns)
{
	const struct cursor *cursor = search->cursor;
	const struct stack *stack = search->tally->waits.stacks.items[cursor->interval.subject];
	uint32_t which = cursor->detail.state == TRACEPROBE_THREAD_RUNNABLE
				 ? (uint32_t)cursor->detail.waker_tid
				 : stack->number;

	cause_add(search,
		  cause_of(search, &causes->waits, (uint64_t)cursor->detail.state << 32 | which,
			   stack_function(stack)->name),
		  ns);
}

static void explain(const struct search *search, const struct period *period)
{
	const struct interval *interval = &search->cursor->interval;
	uint64_t ns = overlap(period, interval->begin_ns,
			      interval->end_ns + (interval->kind == INTERVAL_SAMPLE));

	if (!ns)
		return;
	if (interval->kind == INTERVAL_STATE)
		explain_state(search, period, ns);
	else if (interval->kind == INTERVAL_SAMPLE)
		explain_sample(search, period->causes);
	else if (interval->kind == INTERVAL_WAIT)
		explain_wait(search, period->causes, ns);
	else
		explain_span(search, period, ns);
}

/* The middle one of any run is the root of the run's tree, and knows its latest end. */
static uint64_t index_periods(struct period *periods, size_t count)
{
	struct period *middle = periods + count / 2;
	uint64_t left, right;

	if (!count)
		return 0;
	left = index_periods(periods, count / 2);
	right = index_periods(middle + 1, (count - 1) / 2);
	return middle->reach_ns = MAX(middle->end_ns, MAX(left, right));
}

static void explain_overlapping(const struct search *search, const struct period *periods,
				size_t count)
{
	const struct interval *interval = &search->cursor->interval;

	while (count && periods[count / 2].reach_ns > interval->begin_ns &&
	       periods->begin_ns <= interval->end_ns) {
		explain_overlapping(search, periods, count / 2);
		explain(search, &periods[count / 2]);
		periods += count / 2 + 1;
		count = (count - 1) / 2;
	}
}

/* Finds the periods' next begin after that time, and the last end of those that begin by then. */
static void find_gap(struct track *track, uint64_t time_ns)
{
	const struct period *periods = track->periods;

	track->gap_begin_ns = 0;
	track->gap_end_ns = UINT64_MAX;
	for (size_t count = track->count; count;) {
		const struct period *middle = &periods[count / 2];

		if (middle->begin_ns > time_ns) {
			track->gap_end_ns = middle->begin_ns;
			count /= 2;
			continue;
		}
		track->gap_begin_ns = MAX(track->gap_begin_ns, middle->end_ns);
		if (count > 1)
			track->gap_begin_ns = MAX(track->gap_begin_ns, periods[count / 4].reach_ns);
		periods = middle + 1;
		count = (count - 1) / 2;
	}
}

static inline void explain_track(struct tally *tally, const struct cursor *cursor,
				 struct track *track)
{
	const struct interval *interval = &cursor->interval;

	if (!track ||
	    (interval->begin_ns >= track->gap_begin_ns && interval->end_ns < track->gap_end_ns))
		return;
	if (interval->kind == INTERVAL_SPAN && row_of(tally, interval)->source == SPAN_OF_SYSCALL)
		track->call = *interval;
	find_gap(track, interval->end_ns);
	explain_overlapping(&(struct search){ tally, cursor, track }, track->periods, track->count);
}

static int compare_periods(const void *left, const void *right)
{
	const struct period *a = left, *b = right;
	int order = (a->scope == PERIOD_CHILDREN) - (b->scope == PERIOD_CHILDREN);

	order = order ?: LARGER_FIRST(b->track, a->track);
	return order ?: LARGER_FIRST(b->begin_ns, a->begin_ns);
}

static int compare_causes(const void *left, const void *right, void *context)
{
	const struct cause *a = *(void *const *)left, *b = *(void *const *)right;

	(void)context;
	return LARGER_FIRST(a->total_ns, b->total_ns)
		       ?: LARGER_FIRST(a->count, b->count) ?: strcmp(a->name, b->name);
}

static void read_args(struct tally *tally, const struct table *causes)
{
	struct unpacked room;

	for (size_t i = 0; i < MIN(causes->count, CAUSES_SHOWN); i++) {
		struct cause *cause = causes->items[i];
		const struct traceprobe_event *event =
			journal_read(&tally->journal, cause->longest, &room);

		if (event)
			cause->args = copy_args(&tally->arena, event->args, event->arg_count);
	}
}

static void settle(struct tally *tally, struct periods *periods, struct causes *causes)
{
	if (causes->is_settled)
		return;
	causes->is_settled = true;
	table_sort(&causes->spans, compare_causes, NULL);
	table_sort(&causes->calls, compare_causes, NULL);
	table_sort(&causes->waits, compare_causes, NULL);
	table_sort(&causes->functions, compare_causes, NULL);
	read_args(tally, &causes->spans);
	read_args(tally, &causes->calls);
	for (size_t i = 0; i < MIN(causes->waits.count, CAUSES_SHOWN); i++) {
		struct cause *cause = causes->waits.items[i];
		struct wait *wait = arena_alloc(&tally->arena, sizeof(*wait));

		if (wait && wait_read(tally, cause->longest, wait) &&
		    ARENA_PUSH(&tally->arena, periods->waits, cause))
			cause->wait = wait;
	}
	/* All that most samples have lie on one path, along which the numbers rise. */
	TABLE_EACH(const struct cause *, stack, causes->stacks)
		if (stack->count * 2 > causes->samples &&
		    (!causes->hot_path || stack->key > causes->hot_path->number))
			causes->hot_path = tally->samples.stacks.items[stack->key];
}

void causes_find(struct tally *tally, struct periods *periods)
{
	struct arena *arena = &tally->arena;
	struct track *threads = arena_alloc(arena, tally->threads.count * sizeof(*threads));
	struct table parents = { 0 };

	if (!threads || !periods->count)
		return;
	qsort(periods->items, periods->count, sizeof(struct period), compare_periods);
	ARRAY_EACH(period, *periods) {
		struct track *track = period->scope == PERIOD_CHILDREN
					      ? table_get(arena, &parents, TABLE_KEY(period->track),
							  sizeof(*track))
					      : &threads[period->track];

		if (track && !track->count++)
			track->periods = period;
	}
	for (size_t i = 0; i < tally->threads.count; i++)
		index_periods(threads[i].periods, threads[i].count);
	TABLE_EACH(struct track *, track, parents)
		index_periods(track->periods, track->count);
	JOURNAL_EACH(cursor, &tally->journal) {
		if (cursor.interval.kind != INTERVAL_ASYNC_SPAN)
			explain_track(tally, &cursor, &threads[cursor.interval.thread]);
		if (parents.count && cursor.interval.kind <= INTERVAL_ASYNC_SPAN)
			explain_track(tally, &cursor,
				      table_find(&parents, TABLE_KEY(cursor.detail.parent_id)));
	}
	ARRAY_EACH(period, *periods)
		settle(tally, periods, period->causes);
	arena_release(arena, threads);
}
