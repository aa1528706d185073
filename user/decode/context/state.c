/* Makes thread states of the scheduler's records. */
#include <sys/param.h>

#include "decode/context/kinds.h"

_Static_assert(RECORD_STATE_RUNNING == TRACEPROBE_THREAD_RUNNING &&
		       RECORD_STATE_RUNNABLE == TRACEPROBE_THREAD_RUNNABLE &&
		       RECORD_STATE_SLEEPING == TRACEPROBE_THREAD_SLEEPING &&
		       RECORD_STATE_BLOCKED == TRACEPROBE_THREAD_BLOCKED,
	       "records and events number the states alike");

void state_peek(struct timeline *timeline, const struct thread *thread, uint64_t time)
{
	const struct open_state *open = &thread->state;
	struct traceprobe_event event;

	if (!open->site || time <= open->since)
		return;
	event = context_event(TRACEPROBE_EVENT_THREAD_STATE, open->site, &thread->shown,
			      open->since);
	event.duration_ns = time - open->since;
	event.state = open->state;
	event.cpu = open->cpu;
	event.waker_tid = open->state == TRACEPROBE_THREAD_RUNNABLE ? open->waker_tid : 0;
	event_deliver(timeline, &event);
}

void states_cut(struct timeline *timeline, uint64_t time)
{
	for (struct thread *thread = timeline->threads; thread; thread = thread->hh.next) {
		state_peek(timeline, thread, time);
		thread->state.site = NULL;
	}
}

static bool is_waiting(enum traceprobe_thread_state state)
{
	return state >= TRACEPROBE_THREAD_SLEEPING;
}

/* Whether `next` can come right after `open`. If not, a record is missing, and so is the truth. */
static bool state_leads_to(const struct open_state *open, const struct open_state *next,
			   bool is_woken)
{
	if (is_woken)
		return is_waiting(open->state);
	if (next->state == TRACEPROBE_THREAD_RUNNING)
		return open->state == TRACEPROBE_THREAD_RUNNABLE;
	return open->state == TRACEPROBE_THREAD_RUNNING;
}

/*
 * A wake-up can come while its thread is still on a CPU. Then either the thread never sleeps, or it
 * leaves the CPU as if to sleep and comes back with no further wake-up, having been runnable.
 */
static void state_change(struct timeline *timeline, struct thread *thread, struct open_state next,
			 bool is_woken)
{
	struct open_state *open = &thread->state;

	if (is_woken && !is_waiting(open->state)) {
		if (open->state == TRACEPROBE_THREAD_RUNNING) {
			open->is_woken_early = true;
			open->waker_tid = next.waker_tid;
		}
		return;
	}
	if (next.state == TRACEPROBE_THREAD_RUNNING) {
		if (open->is_woken_early && is_waiting(open->state))
			open->state = TRACEPROBE_THREAD_RUNNABLE;
		open->cpu = next.cpu;
	} else if (is_waiting(next.state) && open->is_woken_early) {
		next.is_woken_early = true;
		next.waker_tid = open->waker_tid;
	}
	if (state_leads_to(open, &next, is_woken))
		state_peek(timeline, thread, next.since);
	*open = next;
}

bool state_take(struct timeline *timeline, struct thread *thread, const struct known_site *site,
		const struct record_state *record, uint64_t time)
{
	uint16_t flags = record->stamp.head.flags;
	struct open_state next = {
		.site = site,
		.since = MAX(time, thread->state.since),
		.state = flags & RECORD_STATE_MASK,
		.cpu = record->cpu,
		.waker_tid = (int32_t)record->waker_tid,
	};

	if (record->cpu < 0 || next.waker_tid < 0)
		return false;
	timeline->summary.events++;
	timeline->context.state_category = site->category_id;
	thread->has_appeared = true;
	if (!thread->state.site)
		thread->state = next;
	else if (!(flags & RECORD_STATE_FOUND))
		state_change(timeline, thread, next, flags & RECORD_STATE_WOKEN);
	return true;
}
