#include "analysis/tally.h"

#include <sys/param.h>

#include "analysis/journal.h"
#include "support/error.h"
#include "support/text.h"

/* Those that turn out to repeat a slower one leave the list, so more are kept than are shown. */
#define CANDIDATES_FOR_EACH 8
/*
 * A long span may be what another thread waited for, so the journal keeps its arguments: at first
 * in case the trace has waits, and from then on if it has.
 */
#define LONG_SPAN_NS 100000
#define FIRST_LONG_SPANS 16384

static struct thread_row *look_up_thread(struct tally *tally, const struct traceprobe_event *event)
{
	const int32_t key[] = { event->thread->pid, event->thread->tid };
	size_t count = tally->threads.count;
	struct thread_row *row =
		table_get(&tally->arena, &tally->threads, TABLE_KEY(key), sizeof(*row));
	bool is_new = tally->threads.count > count;

	if (row && is_new)
		row->number = (uint32_t)count;
	/* An async span has the name that its thread had when it began. */
	if (row && (is_new || event->kind != TRACEPROBE_EVENT_ASYNC_SPAN))
		row->thread = copy_thread(event->thread);
	return row;
}

static inline struct thread_row *find_thread(struct tally *tally,
					     const struct traceprobe_event *event)
{
	uint64_t revision = event->thread->revision;
	struct cached_thread *cached = &tally->threads_by_revision[revision % GROUP_CACHE_SLOTS];

	if (cached->revision != revision || !cached->row)
		*cached = (struct cached_thread){ revision, look_up_thread(tally, event) };
	return cached->row;
}

static inline void note(struct tally *tally, const struct traceprobe_event *event,
			const struct thread_row *thread, enum interval_kind kind, uint32_t subject,
			bool has_detail)
{
	journal_add(&tally->journal,
		    (struct interval){ event->time_ns, event->time_ns + event->duration_ns,
				       thread->number, kind,
				       (event->flags & TRACEPROBE_EVENT_UNFINISHED) != 0,
				       has_detail, subject });
}

static inline void note_span(struct tally *tally, const struct traceprobe_event *event,
			     const struct thread_row *thread, const struct span_row *row)
{
	bool is_async = event->kind == TRACEPROBE_EVENT_ASYNC_SPAN;
	bool whole = event->arg_count &&
		     (tally->options.has_args || row->source == SPAN_OF_PROCESS ||
		      (event->duration_ns >= LONG_SPAN_NS &&
		       (tally->waits.stacks.count || tally->long_spans++ < FIRST_LONG_SPANS)));
	bool has_detail = whole || is_async || tally->options.has_details;

	if (has_detail)
		journal_add_detail(&tally->journal, event, whole);
	note(tally, event, thread, is_async ? INTERVAL_ASYNC_SPAN : INTERVAL_SPAN,
	     row->title.number, has_detail);
}

static enum span_source source_of(const struct title *title)
{
	if (!strcmp(title->category, "kernel.syscall"))
		return SPAN_OF_SYSCALL;
	return strcmp(title->category, "kernel.process") != 0 ? SPAN_OF_PROGRAM : SPAN_OF_PROCESS;
}

static void offer_slowest(struct tally *tally, struct span_row *row,
			  const struct traceprobe_event *event, const struct thread_row *thread)
{
	row->slow_floor_ns = slowest_floor(&tally->slowest, &row->title);
	if (event->duration_ns > row->slow_floor_ns)
		slowest_insert(
			&tally->arena, &tally->slowest,
			span_keep(&tally->arena, &row->title, thread ? thread->number : 0, event));
}

static void count_span(struct tally *tally, const struct traceprobe_event *event,
		       struct thread_row *thread)
{
	struct span_row *row = group_find(&tally->grouping, &tally->spans, sizeof(*row), event);

	if (!row)
		return;
	if (!row->durations.count && !row->unfinished)
		row->source = source_of(&row->title);
	if (thread)
		note_span(tally, event, thread, row);
	if (event->flags & TRACEPROBE_EVENT_UNFINISHED) {
		if (thread && !row->title.is_async && row->source == SPAN_OF_PROGRAM)
			thread->has_unfinished_span = true;
		row->unfinished++;
		row->longest_unfinished_ns = MAX(row->longest_unfinished_ns, event->duration_ns);
		return;
	}
	if (row->latest_begin_ns < event->time_ns)
		row->latest_begin_ns = event->time_ns;
	else if (row->title.is_async || event->self_ns < event->duration_ns)
		row->may_recurse = true;
	distribution_add(&tally->arena, &row->durations, event->duration_ns);
	row->self_ns += event->self_ns;
	/* An idle thread's long waits in the kernel would crowd out the program's own spans. */
	if (row->source == SPAN_OF_SYSCALL) {
		tally->has_kernel_events = true;
		row->outermost_ns += event->depth ? 0 : event->duration_ns;
		if (thread)
			syscalls_take(&tally->arena, &tally->syscalls, &thread->peer, &row->title,
				      event);
	} else if (event->duration_ns > row->slow_floor_ns) {
		offer_slowest(tally, row, event, thread);
	}
}

static bool is_below(const struct traceprobe_arg *a, const struct traceprobe_arg *b)
{
	long double x, y;

	return field_number(a, &x) && field_number(b, &y) && x < y;
}

void counter_row_add(struct counter_row *row, const struct counter_row *more)
{
	if (!row)
		return;
	if (!row->count || is_below(&more->min, &row->min))
		row->min = more->min;
	if (!row->count || is_below(&row->max, &more->max))
		row->max = more->max;
	row->last = more->last;
	row->count += more->count;
}

static void count_counter(struct tally *tally, const struct traceprobe_event *event)
{
	const struct traceprobe_arg *value = event->args;

	if (event->arg_count && !arg_has_text(value))
		counter_row_add(group_find(&tally->grouping, &tally->counters,
					   sizeof(struct counter_row), event),
				&(struct counter_row){
					.count = 1, .min = *value, .max = *value, .last = *value });
}

static void count_instant(struct tally *tally, const struct traceprobe_event *event)
{
	bool is_notice = event->flags & TRACEPROBE_EVENT_NOTICE;
	struct instant_row *row =
		group_find(&tally->grouping, is_notice ? &tally->notices : &tally->instants,
			   sizeof(*row), event);

	if (!row || row->count++)
		return;
	row->first_ns = event->time_ns;
	row->notice = event->notice;
	if (is_notice)
		row->args = copy_args(&tally->arena, event->args, event->arg_count);
}

static void count_sample(struct tally *tally, const struct traceprobe_event *event,
			 const struct thread_row *thread)
{
	struct stack *stack =
		call_tree_add(&tally->arena, &tally->samples, event->frames, event->frame_count);

	if (!stack)
		return;
	tally->sample_count++;
	stack->weight++;
	stack_function(stack)->self++;
	for (const struct stack *frame = stack; frame; frame = frame->outer) {
		frame->function->total += frame->function->counted_at != tally->sample_count;
		frame->function->counted_at = tally->sample_count;
	}
	note(tally, event, thread, INTERVAL_SAMPLE, stack->number, false);
}

static void count_wait(struct tally *tally, const struct traceprobe_event *event,
		       struct thread_row *thread)
{
	struct stack *stack =
		call_tree_add(&tally->arena, &tally->waits, event->frames, event->frame_count);

	if (!stack)
		return;
	stack->weight += event->duration_ns;
	thread->wait_ns[event->state] += event->duration_ns;
	journal_add_detail(&tally->journal, event, true);
	note(tally, event, thread, INTERVAL_WAIT, stack->number, true);
}

static void count_kernel_event(struct tally *tally, const struct traceprobe_event *event,
			       struct thread_row *thread)
{
	tally->has_kernel_events = true;
	thread->first_ns = thread->last_ns ? MIN(thread->first_ns, event->time_ns) : event->time_ns;
	thread->last_ns = MAX(thread->last_ns, event->time_ns + event->duration_ns);
	if (event->kind == TRACEPROBE_EVENT_SAMPLE) {
		tally->cut_stacks += (event->flags & TRACEPROBE_EVENT_STACK_CUT) != 0;
		count_sample(tally, event, thread);
	} else if (event->kind == TRACEPROBE_EVENT_WAIT) {
		count_wait(tally, event, thread);
	} else {
		thread->has_states = true;
		thread->state_ns[event->state] += event->duration_ns;
		note(tally, event, thread, INTERVAL_STATE, event->state, false);
	}
}

void tally_take(void *context, const struct traceprobe_event *event)
{
	struct tally *tally = context;
	struct thread_row *thread = tally->options.is_stored ? find_thread(tally, event) : NULL;

	if (event->kind == TRACEPROBE_EVENT_RENAME || event->kind > TRACEPROBE_EVENT_WAIT)
		return;
	tally->first_ns = MIN(tally->first_ns, event->time_ns);
	tally->last_ns = MAX(tally->last_ns, event->time_ns + event->duration_ns);
	if (group_is_span(event))
		count_span(tally, event, thread);
	else if (event->kind == TRACEPROBE_EVENT_COUNTER)
		count_counter(tally, event);
	else if (event->kind < TRACEPROBE_EVENT_THREAD_STATE)
		count_instant(tally, event);
	else if (thread && event->state < THREAD_STATES)
		count_kernel_event(tally, event, thread);
}

struct tally *tally_new(const struct tally_options *options)
{
	struct tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	tally->options = *options;
	tally->first_ns = UINT64_MAX;
	tally->slowest.limit = options->slowest * CANDIDATES_FOR_EACH;
	tally->syscalls.slowest.limit = options->slowest;
	tally->slowest.row_limit = tally->syscalls.slowest.row_limit = howmany(options->slowest, 2);
	tally->grouping.arena = &tally->arena;
	tally->grouping.by = options->by;
	tally->grouping.normalize = options->normalize;
	tally->grouping.limit = options->group_limit ?: GROUP_LIMIT;
	return tally;
}

/* A process, or a loop that runs for most of the trace, is no request: it holds many. */
static bool repeats(const struct tally *tally, const struct kept_span *outer,
		    const struct kept_span *inner)
{
	const struct span_row *around = (const void *)outer->title,
			      *row = (const void *)inner->title;
	bool is_loop = around->durations.total / around->durations.count >=
			       (tally->last_ns - tally->first_ns) / 2 &&
		       row->durations.count >= 10 * around->durations.count;

	return around->source == SPAN_OF_PROGRAM && !is_loop && span_encloses(outer, inner);
}

static void drop_repeats(struct tally *tally)
{
	struct slowest *slowest = &tally->slowest;
	size_t kept = 0;

	ARRAY_EACH(span, *slowest) {
		bool is_dropped = kept == tally->options.slowest;

		for (size_t i = 0; !is_dropped && i < kept; i++)
			is_dropped = repeats(tally, &slowest->items[i], span);
		if (is_dropped)
			arena_release(&tally->arena, span->args.items);
		else
			slowest->items[kept++] = *span;
	}
	slowest->count = kept;
}

int tally_settle(struct tally *tally, struct traceprobe_error *error)
{
	if (tally->arena.exhausted)
		return error_no_memory(error);
	TABLE_EACH(struct span_row *, row, tally->spans) {
		row->total_ns = row->durations.total - row->recursive_ns;
		row->self_ns = MIN(row->self_ns, row->total_ns);
		row->p50_ns = distribution_percentile(&row->durations, 50);
		row->p99_ns = distribution_percentile(&row->durations, 99);
		row->is_idle =
			row->outermost_ns > row->total_ns / 2 && syscall_is_idle(row->title.name);
	}
	drop_repeats(tally);
	return tape_check(&tally->journal, error);
}

struct thread_row *tally_thread(const struct tally *tally, int32_t pid, int32_t tid)
{
	const int32_t key[] = { pid, tid };

	return table_find(&tally->threads, TABLE_KEY(key));
}

bool tally_has_spans(const struct tally *tally)
{
	TABLE_EACH(const struct span_row *, row, tally->spans)
		if (row->source == SPAN_OF_PROGRAM && row->durations.count)
			return true;
	return false;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	arena_free(&tally->arena);
	tape_close(&tally->journal);
	free(tally);
}
