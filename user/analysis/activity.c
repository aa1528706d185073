#include "analysis/activity.h"

#include <sys/param.h>

#define STUCK_NS 1000000000 /* or half of the trace */

static void offer(struct tally *tally, struct activity *activity, const struct thread_row *thread,
		  uint64_t begin_ns, uint64_t end_ns)
{
	__auto_type list = &activity->stretches;
	struct stretch *slot;

	if (end_ns <= begin_ns)
		return;
	if (list->count < tally->options.slowest)
		(void)ARENA_PUSH(&tally->arena, *list, (struct stretch){ 0 });
	if (!list->count || list->items[list->count - 1].duration_ns >= end_ns - begin_ns)
		return;
	slot = &list->items[list->count - 1];
	for (; slot > list->items && slot[-1].duration_ns < end_ns - begin_ns; slot--)
		*slot = slot[-1];
	*slot = (struct stretch){ thread, begin_ns, .duration_ns = end_ns - begin_ns };
}

/* A busy server finds work at once, and so passes through epoll_wait without sleeping. */
static bool is_idle(const struct tally *tally, const struct thread_row *thread,
		    const struct cursor *cursor)
{
	const struct interval *interval = &cursor->interval;

	if (interval->kind == INTERVAL_SPAN) {
		const struct span_row *row = tally->spans.items[interval->subject];

		/* futex also wakes others, and its waits show as sleep. */
		return row->is_idle && strcmp(row->title.name, "futex") != 0;
	}
	if (interval->kind == INTERVAL_WAIT)
		return !thread->has_states && cursor->detail.state == TRACEPROBE_THREAD_SLEEPING;
	return interval->kind == INTERVAL_STATE && interval->subject == TRACEPROBE_THREAD_SLEEPING;
}

static void note_if_stuck(struct tally *tally, struct activity *activity,
			  const struct cursor *cursor)
{
	struct wait wait;

	if (cursor->detail.state >= TRACEPROBE_THREAD_SLEEPING &&
	    wait_read(tally, cursor->bookmark, &wait) &&
	    (wait.before_attach ||
	     wait.duration_ns >= MIN(STUCK_NS, (tally->last_ns - tally->first_ns) / 2)))
		(void)ARENA_PUSH(&tally->arena, activity->stuck, wait);
}

static int compare_stuck(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	int order = b->before_attach - a->before_attach;

	order = order ?: LARGER_FIRST(b->stack->number, a->stack->number);
	return order ?: LARGER_FIRST(b->thread.tid, a->thread.tid);
}

void activity_find(struct tally *tally, struct activity *activity, struct periods *periods)
{
	uint64_t *busy_until = arena_alloc(&tally->arena, tally->threads.count * sizeof(uint64_t));
	bool has_spans = tally_has_spans(tally);

	if (!busy_until || (has_spans && !tally->waits.stacks.count))
		return;
	/* Samples alone do not show when a thread was idle. */
	TABLE_EACH(const struct thread_row *, thread, tally->threads)
		if (!has_spans && (thread->has_states || tally->waits.stacks.count))
			busy_until[thread->number] = thread->last_ns;
	JOURNAL_EACH(cursor, &tally->journal) {
		const struct interval *interval = &cursor.interval;
		const struct thread_row *thread = tally->threads.items[interval->thread];
		uint64_t *until = &busy_until[interval->thread];

		if (interval->kind == INTERVAL_WAIT && interval->unfinished &&
		    (!has_spans || thread->has_unfinished_span))
			note_if_stuck(tally, activity, &cursor);
		if (is_idle(tally, thread, &cursor)) {
			offer(tally, activity, thread, interval->end_ns, *until);
			*until = MIN(*until, interval->begin_ns);
		}
	}
	TABLE_EACH(const struct thread_row *, thread, tally->threads)
		offer(tally, activity, thread, thread->first_ns, busy_until[thread->number]);
	ARRAY_EACH(stretch, activity->stretches)
		periods_add(tally, periods,
			    (struct period){ PERIOD_INSIDE, stretch->thread->number,
					     stretch->begin_ns,
					     stretch->begin_ns + stretch->duration_ns,
					     .causes = &stretch->causes });
	if (activity->stuck.count)
		qsort(activity->stuck.items, activity->stuck.count, sizeof(struct wait),
		      compare_stuck);
}
