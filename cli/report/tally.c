#include "report/tally.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "must.h"
#include "report/copy.h"

static void *look_up_title(struct tally *tally, struct table *table, size_t record_size,
			   const struct traceprobe_event *event)
{
	uint32_t head =
		(uint32_t)event->category.size * 2 + (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN);
	size_t size = sizeof(head) + event->category.size + event->name.size;
	struct title *title;
	uint32_t number;
	char *at;

	if (size > tally->key_room) {
		tally->key_room = size * 2;
		tally->key = must_have(realloc(tally->key, tally->key_room));
	}
	at = mempcpy(tally->key, &head, sizeof(head));
	at = mempcpy(at, event->category.data ?: "", event->category.size);
	memcpy(at, event->name.data ?: "", event->name.size);
	title = table_get(table, (struct traceprobe_text){ tally->key, size }, record_size,
			  &number);
	if (!title->name)
		*title = (struct title){ copy_text(event->category), copy_text(event->name),
					 number };
	return title;
}

static inline void *find_title(struct tally *tally, struct table *table, size_t record_size,
			       const struct traceprobe_event *event)
{
	struct cached_title *cached;

	if (!event->site || !(event->flags & TRACEPROBE_EVENT_REGULAR))
		return look_up_title(tally, table, record_size, event);
	cached = &tally->titles_by_site[event->site->id % CACHE_SLOTS];
	if (cached->site != event->site || cached->kind != event->kind)
		*cached = (struct cached_title){ event->site, event->kind,
						 look_up_title(tally, table, record_size, event) };
	return cached->record;
}

static struct thread_tally *look_up_thread(struct tally *tally,
					   const struct traceprobe_thread *thread)
{
	const int32_t key[] = { thread->pid, thread->tid };
	struct traceprobe_text name = thread->name.size ? thread->name : thread->process_name;
	uint32_t number;
	struct thread_tally *known =
		table_get(&tally->threads, TABLE_KEY(key), sizeof(*known), &number);

	free(known->name);
	*known = (struct thread_tally){ thread->pid, thread->tid, copy_text(name), number };
	return known;
}

static inline struct thread_tally *find_thread(struct tally *tally,
					       const struct traceprobe_thread *thread)
{
	struct cached_thread *cached = &tally->threads_by_revision[thread->revision % CACHE_SLOTS];

	if (cached->revision != thread->revision || !cached->record)
		*cached = (struct cached_thread){ thread->revision, look_up_thread(tally, thread) };
	return cached->record;
}

static void note(struct tally *tally, const struct traceprobe_event *event,
		 const struct thread_tally *thread, enum interval_kind kind, uint32_t subject)
{
	journal_push(&tally->journal,
		     (struct interval){ event->time_ns, event->time_ns + event->duration_ns,
					thread->number, kind, subject });
}

static void count_span(struct tally *tally, const struct traceprobe_event *event,
		       const struct thread_tally *thread)
{
	struct span_name *name = find_title(tally, &tally->span_names, sizeof(*name), event);
	bool unfinished = event->flags & TRACEPROBE_EVENT_UNFINISHED;

	if (!name->durations.count && !name->unfinished) {
		name->is_async = event->kind == TRACEPROBE_EVENT_ASYNC_SPAN;
		name->is_syscall = !strcmp(name->title.category, "kernel.syscall");
	}
	if (!name->is_async)
		note(tally, event, thread, unfinished ? INTERVAL_UNFINISHED : INTERVAL_SPAN,
		     name->title.number);
	if (unfinished) {
		name->unfinished++;
		name->longest_unfinished_ns = MAX(name->longest_unfinished_ns, event->duration_ns);
		return;
	}
	distribution_add(&name->durations, event->duration_ns);
	name->self_ns += event->duration_ns;
	/* An idle thread's long waits in the kernel would crowd out the program's own spans. */
	if (event->duration_ns > name->slow_floor_ns && !name->is_syscall)
		slowest_offer(tally, name, thread, event);
}

/* A long double holds any 64-bit integer exactly. */
static long double number_of(const struct traceprobe_arg *arg)
{
	if (arg->type == TRACEPROBE_TYPE_FLOAT || arg->type == TRACEPROBE_TYPE_DOUBLE)
		return arg->value.d;
	return arg->type == TRACEPROBE_TYPE_INT ? (long double)arg->value.i : arg->value.u;
}

static void count_counter(struct tally *tally, const struct traceprobe_event *event)
{
	const struct traceprobe_arg *value = event->args;
	struct counter *counter;

	if (!event->arg_count || arg_has_text(value))
		return;
	counter = find_title(tally, &tally->counters, sizeof(*counter), event);
	if (!counter->count || number_of(value) < number_of(&counter->min))
		counter->min = *value;
	if (!counter->count || number_of(value) > number_of(&counter->max))
		counter->max = *value;
	counter->last = *value;
	counter->count++;
}

static void count_mark(struct tally *tally, const struct traceprobe_event *event)
{
	bool is_notice = event->flags & TRACEPROBE_EVENT_NOTICE;
	struct mark *mark = is_notice ? look_up_title(tally, &tally->notices, sizeof(*mark), event)
				      : find_title(tally, &tally->instants, sizeof(*mark), event);

	if (mark->count++)
		return;
	mark->first_ns = event->time_ns;
	if (is_notice) {
		mark->args = copy_args(event);
		mark->arg_count = event->arg_count;
	}
}

struct stack *tally_stack(struct tally *tally, const struct stack *outer, const char *name,
			  bool unfinished)
{
	const uintptr_t key[] = { (uintptr_t)outer, (uintptr_t)name, unfinished };
	struct stack *stack = table_get(&tally->stacks, TABLE_KEY(key), sizeof(*stack), NULL);

	*stack = (struct stack){ outer, name, unfinished, stack->weight };
	return stack;
}

static void count_sample(struct tally *tally, const struct traceprobe_event *event,
			 const struct thread_tally *thread)
{
	static const struct traceprobe_text unknown = { "[unknown]", sizeof("[unknown]") - 1 };
	struct function *function = NULL;
	struct stack *stack = NULL;
	uint32_t number = 0;

	tally->samples++;
	for (size_t i = MAX(event->frame_count, 1); i--;) {
		struct traceprobe_text name =
			event->frame_count && event->frames[i].size ? event->frames[i] : unknown;

		function = table_get(&tally->functions, name, sizeof(*function), &number);
		function->name = function->name ?: copy_text(name);
		function->total += function->counted_at != tally->samples;
		function->counted_at = tally->samples;
		if (tally->stack_kind == STACKS_OF_SAMPLES)
			stack = tally_stack(tally, stack, function->name, false);
	}
	function->self++;
	if (stack)
		stack->weight++;
	note(tally, event, thread, INTERVAL_SAMPLE, number);
}

static void count_event(void *context, const struct traceprobe_event *event)
{
	struct tally *tally = context;
	const struct thread_tally *thread = find_thread(tally, event->thread);

	if (event->kind > TRACEPROBE_EVENT_SAMPLE)
		return;
	tally->first_ns = MIN(tally->first_ns, event->time_ns);
	tally->last_ns = MAX(tally->last_ns, event->time_ns + event->duration_ns);
	if (event->kind == TRACEPROBE_EVENT_SPAN || event->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		count_span(tally, event, thread);
	else if (event->kind == TRACEPROBE_EVENT_COUNTER)
		count_counter(tally, event);
	else if (event->kind == TRACEPROBE_EVENT_SAMPLE)
		count_sample(tally, event, thread);
	else if (event->kind != TRACEPROBE_EVENT_THREAD_STATE)
		count_mark(tally, event);
	else if (event->state < THREAD_STATES)
		note(tally, event, thread, INTERVAL_STATE, event->state);
}

struct tally *tally_new(const char *label, size_t slow_limit, enum stack_kind stack_kind)
{
	struct tally *tally = must_have(calloc(1, sizeof(*tally)));

	tally->label = label;
	tally->status.size = sizeof(tally->status);
	tally->first_ns = UINT64_MAX;
	tally->stack_kind = stack_kind;
	tally->slow_limit = slow_limit;
	tally->slowest = must_have(calloc(slow_limit, sizeof(*tally->slowest)));
	return tally;
}

int tally_read(struct tally *tally, struct traceprobe_trace_options options,
	       struct traceprobe_error *error)
{
	int result;

	options.context = tally;
	result = traceprobe_trace_read(&options, count_event, &tally->status, error);
	if (result < 0)
		return result;
	tally->first_ns = MIN(tally->first_ns, tally->last_ns);
	replay_journal(tally);
	for (size_t i = 0; i < tally->span_names.count; i++) {
		struct span_name *name = tally->span_names.records[i];

		name->p50_ns = distribution_percentile(&name->durations, 50);
		name->p99_ns = distribution_percentile(&name->durations, 99);
	}
	if (!tally->journal.errnum)
		return 0;
	error->fault = TRACEPROBE_FAULT_SYSTEM;
	errno = error->errnum = tally->journal.errnum;
	snprintf(error->message, sizeof(error->message),
		 "cannot keep a scratch file in %s (%m): set TMPDIR to a folder with room",
		 journal_folder());
	return -error->errnum;
}

static void release_title(void *record)
{
	free(((struct title *)record)->category);
	free(((struct title *)record)->name);
}

static void release_span_name(void *record)
{
	distribution_free(&((struct span_name *)record)->durations);
	release_title(record);
}

static void release_notice(void *record)
{
	copy_free_args(((struct mark *)record)->args, ((struct mark *)record)->arg_count);
	release_title(record);
}

static void release_function(void *record)
{
	free(((struct function *)record)->name);
}

static void release_thread(void *record)
{
	free(((struct thread_tally *)record)->name);
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	slowest_free(tally);
	table_free(&tally->span_names, release_span_name);
	table_free(&tally->counters, release_title);
	table_free(&tally->instants, release_title);
	table_free(&tally->notices, release_notice);
	table_free(&tally->functions, release_function);
	table_free(&tally->threads, release_thread);
	table_free(&tally->stacks, NULL);
	journal_close(&tally->journal);
	free(tally->key);
	free(tally);
}
