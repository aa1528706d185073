#include "decode/context.h"

#include <sys/param.h>

#include "decode/timeline.h"
#include "support/text.h"

_Static_assert(RECORD_STATE_RUNNING == TRACEPROBE_THREAD_RUNNING &&
		       RECORD_STATE_RUNNABLE == TRACEPROBE_THREAD_RUNNABLE &&
		       RECORD_STATE_SLEEPING == TRACEPROBE_THREAD_SLEEPING &&
		       RECORD_STATE_BLOCKED == TRACEPROBE_THREAD_BLOCKED,
	       "records and events number the states alike");

static struct traceprobe_event event_of(enum traceprobe_event_kind kind,
					const struct known_site *site,
					const struct traceprobe_thread *thread, uint64_t time)
{
	return (struct traceprobe_event){ .kind = kind,
					  .time_ns = time,
					  .category = site->category,
					  .name = site->name,
					  .thread = thread,
					  .site = &site->shown,
					  .hits = 1 };
}

void state_peek(struct timeline *timeline, const struct thread *thread, uint64_t time)
{
	const struct open_state *open = &thread->state;
	struct traceprobe_event event;

	if (!open->site || time <= open->since)
		return;
	event = event_of(TRACEPROBE_EVENT_THREAD_STATE, open->site, &thread->shown, open->since);
	event.duration_ns = time - open->since;
	event.state = open->state;
	event.cpu = open->cpu;
	event.waker_tid = open->state == TRACEPROBE_THREAD_RUNNABLE ? open->waker_tid : 0;
	event_deliver(timeline, &event);
}

void states_cut_category(struct timeline *timeline, uint32_t category, uint64_t time)
{
	if (category != timeline->state_category)
		return;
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
	timeline->state_category = site->category_id;
	thread->has_appeared = true;
	if (!thread->state.site)
		thread->state = next;
	else if (!(flags & RECORD_STATE_FOUND))
		state_change(timeline, thread, next, flags & RECORD_STATE_WOKEN);
	return true;
}

/* Returns how many there are, or -1 if they are malformed. */
static int frames_split(const struct record_sample *record, struct traceprobe_text *frames)
{
	const char *at = (const char *)(record + 1);
	size_t left = record->names.stamp.head.size - sizeof(*record);
	int count = 0;

	while (left) {
		size_t size = strnlen(at, left);

		if (size == left || count == RECORD_MAX_FRAMES)
			return -1;
		frames[count++] = (struct traceprobe_text){ at, size };
		at += size + 1;
		left -= size + 1;
	}
	return count;
}

/* Naming a stack takes time, so a sample may come after its thread's end, and bring its names. */
static const struct traceprobe_thread *sample_thread(struct timeline *timeline,
						     const struct record_names *names,
						     struct traceprobe_thread *ended)
{
	struct thread *thread;

	HASH_FIND_INT(timeline->threads, &names->stamp.tid, thread);
	if (thread && (uint32_t)thread->shown.pid == names->stamp.pid) {
		thread->has_appeared = true;
		return &thread->shown;
	}
	*ended = (struct traceprobe_thread){
		.pid = (int32_t)names->stamp.pid,
		.tid = (int32_t)names->stamp.tid,
		.revision = ++timeline->revisions,
		.name = { names->thread, strnlen(names->thread, sizeof(names->thread)) },
		.process_name = { names->process, strnlen(names->process, sizeof(names->process)) },
	};
	return ended;
}

bool sample_take(struct timeline *timeline, const struct known_site *site,
		 const struct record_sample *record, uint64_t time)
{
	struct traceprobe_text frames[RECORD_MAX_FRAMES];
	int count = frames_split(record, frames);
	struct traceprobe_thread ended;
	struct traceprobe_event event;

	if (count < 0 || record->cpu < 0)
		return false;
	/* Its category may have gone off and come on again since, so that time says nothing. */
	if (time < timeline->summary.origin_ns ||
	    time >= timeline->categories[site->category_id].until)
		return true;
	timeline->summary.events++;
	event = event_of(TRACEPROBE_EVENT_SAMPLE, site,
			 sample_thread(timeline, &record->names, &ended), time);
	event.cpu = record->cpu;
	event.frames = frames;
	event.frame_count = (uint32_t)count;
	event_deliver(timeline, &event);
	return true;
}
