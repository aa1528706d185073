#include "write/time_split.h"

#include <sys/param.h>

#include "support/array.h"
#include "support/table.h"

#define THREAD_STRETCHES 2048
#define ALL_STRETCHES 131072

struct stretch {
	uint64_t begin_ns, end_ns;
	struct time_split split;
};

struct thread_waits {
	int32_t tid;
	ARRAY(struct stretch) stretches; /* in the order of time */
	UT_hash_handle hh;
};

static void forget(struct time_splitter *splitter, struct thread_waits *thread)
{
	splitter->stretch_count -= thread->stretches.count;
	HASH_DEL(splitter->threads, thread);
	free(thread->stretches.items);
	free(thread);
}

/* Makes one stretch of `count` of them. */
static void sum(struct time_splitter *splitter, struct thread_waits *thread, struct stretch *first,
		size_t count)
{
	struct stretch *end = thread->stretches.items + thread->stretches.count;

	for (const struct stretch *next = first + 1; next < first + count; next++) {
		for (size_t state = 0; state < COUNT_OF(next->split.state_ns); state++)
			first->split.state_ns[state] += next->split.state_ns[state];
		if (next->split.longest_ns > first->split.longest_ns) {
			first->split.longest_ns = next->split.longest_ns;
			first->split.longest_state = next->split.longest_state;
		}
		first->end_ns = next->end_ns;
	}
	memmove(first + 1, first + count, (size_t)(end - (first + count)) * sizeof(*first));
	thread->stretches.count -= count - 1;
	splitter->stretch_count -= count - 1;
}

static struct thread_waits *get_thread(struct time_splitter *splitter, int32_t tid)
{
	struct thread_waits *thread;

	HASH_FIND_INT(splitter->threads, &tid, thread);
	if (thread || !(thread = calloc(1, sizeof(*thread))))
		return thread;
	thread->tid = tid;
	HASH_ADD_INT(splitter->threads, tid, thread);
	if (HASH_ADDED(thread))
		return thread;
	free(thread);
	return NULL;
}

void time_splitter_add(struct time_splitter *splitter, const struct traceprobe_event *state)
{
	struct stretch wait = { state->time_ns,
				state->time_ns + state->duration_ns,
				{ .longest_ns = state->duration_ns,
				  .longest_state = state->state } };
	struct thread_waits *thread;

	if (state->state == TRACEPROBE_THREAD_RUNNING || state->state > TRACEPROBE_THREAD_BLOCKED)
		return;
	if (splitter->stretch_count == ALL_STRETCHES) {
		splitter->forgotten_ns = wait.end_ns;
		time_splitter_free(splitter);
	}
	wait.split.state_ns[state->state] = state->duration_ns;
	thread = get_thread(splitter, state->thread->tid);
	if (!thread || !ARRAY_PUSH(thread->stretches, wait)) {
		splitter->forgotten_ns = wait.end_ns;
		return;
	}
	splitter->stretch_count++;
	if (thread->stretches.count == THREAD_STRETCHES)
		sum(splitter, thread, thread->stretches.items, THREAD_STRETCHES / 2);
}

static struct stretch *first_to_end_after(const struct thread_waits *thread, uint64_t time_ns)
{
	size_t low = 0, high = thread->stretches.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (thread->stretches.items[middle].end_ns > time_ns)
			high = middle;
		else
			low = middle + 1;
	}
	return thread->stretches.items + low;
}

bool time_splitter_take(struct time_splitter *splitter, const struct traceprobe_event *span,
			struct time_split *split)
{
	uint64_t *running_ns = &split->state_ns[TRACEPROBE_THREAD_RUNNING],
		 end_ns = span->time_ns + span->duration_ns;
	struct thread_waits *thread;
	struct stretch *first, *end;
	bool is_last;

	HASH_FIND_INT(splitter->threads, &span->thread->tid, thread);
	if (!thread || !thread->stretches.count || span->time_ns < splitter->forgotten_ns)
		return false;
	first = first_to_end_after(thread, span->time_ns);
	end = first_to_end_after(thread, end_ns);
	is_last = end == thread->stretches.items + thread->stretches.count;
	/* A sum that reaches across an edge of the span cannot be taken apart. */
	if (first == end || first->begin_ns < span->time_ns || (!is_last && end->begin_ns < end_ns))
		return false;
	sum(splitter, thread, first, (size_t)(end - first));
	*split = first->split;
	*running_ns = span->duration_ns;
	for (size_t state = TRACEPROBE_THREAD_RUNNABLE; state < COUNT_OF(split->state_ns); state++)
		*running_ns -= MIN(*running_ns, split->state_ns[state]);
	if (!span->depth && is_last)
		forget(splitter, thread);
	return true;
}

void time_splitter_free(struct time_splitter *splitter)
{
	while (splitter->threads)
		forget(splitter, splitter->threads);
}
