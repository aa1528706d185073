/*
 * What the decoder knows of the traced program at the time that it has reached: its threads, what
 * is open on them, and which categories are on. Hits come in here in order of time, and leave as
 * events. Each source file named below keeps one part.
 */
#pragma once

#include "decode/context.h"
#include "decode/held.h"
#include "decode/sink.h"

#define TIMELINE_MAX_THREADS (1U << 18)
#define TIMELINE_MAX_DEPTH 16384
#define TIMELINE_MAX_ASYNC 65536
#define TIMELINE_MAX_FLOWS (1U << 18)
#define TIMELINE_MAX_HELD (64U << 20)

struct open_span {
	struct held held;
	uint64_t time;
	uint64_t cut_time; /* not 0: its category went off then, so its end will not be seen */
	uint64_t frame;
	uint32_t pair;
	uint32_t ghosts;  /* not 0: it stands for so many cut spans, whose ends may come */
	bool has_own_end; /* TP_BEGIN: its end is not tied to a block */
	bool is_dropped;  /* by sampling */
};

struct process {
	int32_t pid;
	char name[16];
	uint64_t revision; /* of its name */
	size_t thread_count;
	UT_hash_handle hh;
};

struct thread {
	struct traceprobe_thread shown;
	struct process *process;
	uint64_t last_time;	    /* of its latest edge or instant */
	uint64_t outermost_seen[2]; /* for sampling: the program's spans, and system calls */
	ARRAY(struct open_span) spans;
	struct open_state state;
	bool has_appeared;
	char name[16], process_name[16];
	UT_hash_handle hh;
};

/* A category is recorded from `since` up to `until`. */
struct category_time {
	uint64_t since, until;
	uint64_t open_count; /* spans of either kind that are open and not cut */
};

struct timeline {
	struct trace_summary summary;
	struct sink *sink; /* or NULL */
	bool keeps_all;	   /* there is a sink, and no sampling or least duration */
	traceprobe_event_fn *on_notice;
	void *notice_context;
	struct traceprobe_event event;
	struct traceprobe_arg merged[2 * HIT_MAX_ARGS];
	struct category_time *categories;
	struct thread *threads, *latest_thread;
	struct process *processes;
	struct open_async *asyncs, *spare_asyncs;
	struct open_async *asyncs_by_age;
	struct open_flow *flows;
	size_t async_count, bytes_held;
	uint64_t revisions, flow_ids, last_counter_time;
	uint32_t state_category;
	/* What began up to then may have had its end, and a new begin with the same id, lost. */
	uint64_t doubtful_time, doubtful_flow;
	uint64_t lost_here; /* events that came, and could not be decoded or kept */
};

/* timeline.c */
void timeline_any_hit(struct timeline *timeline, struct thread *thread, struct hit *hit);
void timeline_late_begin(struct timeline *timeline, struct thread *thread, struct hit *hit);
void timeline_switch(struct timeline *timeline, uint32_t category, bool on, uint64_t time);
void timeline_loss(struct timeline *timeline, struct thread *thread, uint64_t events,
		   uint64_t time);
/* Events of any thread may have been lost, up to that time. */
void timeline_doubt(struct timeline *timeline, uint64_t time);
void timeline_notice(struct timeline *timeline, struct thread *thread, uint64_t time,
		     enum traceprobe_notice notice, const struct traceprobe_arg *args,
		     uint32_t arg_count);

/* Batches hold other sessions' categories too, and BPF sends a little around a switch. */
static inline bool timeline_records(const struct timeline *timeline, const struct known_site *site,
				    uint64_t time)
{
	const struct category_time *category = &timeline->categories[site->category_id];

	return time >= category->since && time < category->until;
}

/* Moves a time, if need be, to just after the thread's last one, which it then becomes. */
static inline uint64_t thread_tick(struct thread *thread, uint64_t time)
{
	thread->last_time = time > thread->last_time ? time : thread->last_time + 1;
	thread->has_appeared = true;
	return thread->last_time;
}

/* From a begin or an instant. The caller adds its times. */
static inline struct traceprobe_event *event_fill(struct traceprobe_event *event,
						  enum traceprobe_event_kind kind,
						  const struct traceprobe_thread *thread,
						  const struct held *from)
{
	event->kind = kind;
	event->flags = from->is_regular ? TRACEPROBE_EVENT_REGULAR : 0;
	event->duration_ns = event->id = 0;
	event->category = from->site->category;
	event->name = from->name;
	event->thread = thread;
	event->site = &from->site->shown;
	event->args = from->args;
	event->arg_count = from->arg_count;
	event->hits = 1;
	event->end_thread = NULL;
	event->end_arg_count = 0;
	return event;
}

static inline struct held hit_view(struct hit *hit)
{
	return (struct held){ hit->site, hit->name, hit->args, hit->arg_count, 0, hit->is_regular };
}

static inline void event_deliver(struct timeline *timeline, const struct traceprobe_event *event)
{
	if (timeline->sink)
		timeline->sink->event(timeline->sink, event);
}

void event_merge_args(struct timeline *timeline, const struct hit *end);

/* Delivers the prepared span, unless it is too short. `end` is NULL if it is unfinished. */
static inline void event_deliver_span(struct timeline *timeline, uint64_t begin_time,
				      uint64_t end_time, const struct hit *end)
{
	struct traceprobe_event *event = &timeline->event;

	event->time_ns = begin_time;
	event->duration_ns = end_time > begin_time ? end_time - begin_time : 1;
	if (event->duration_ns < timeline->summary.min_duration_ns)
		return;
	event->hits += end != NULL;
	event->flags |= end ? 0 : TRACEPROBE_EVENT_UNFINISHED;
	if (end && end->arg_count)
		event_merge_args(timeline, end);
	event_deliver(timeline, event);
}

/* threads.c. NULL if there are too many threads. */
struct thread *thread_search(struct timeline *timeline, uint32_t pid, uint32_t tid);
void thread_rename(struct timeline *timeline, struct thread *thread,
		   const struct record_names *names);
void thread_end(struct timeline *timeline, struct thread *thread, uint64_t time);

static inline struct thread *thread_get(struct timeline *timeline, uint32_t pid, uint32_t tid)
{
	struct thread *thread = timeline->latest_thread;

	if (thread && (uint32_t)thread->shown.tid == tid && (uint32_t)thread->shown.pid == pid)
		return thread;
	return thread_search(timeline, pid, tid);
}

/* spans.c */
void span_begin(struct timeline *timeline, struct thread *thread, const struct hit *hit);
void span_insert(struct timeline *timeline, struct thread *thread, const struct hit *hit,
		 uint64_t cut_time);
void span_end(struct timeline *timeline, struct thread *thread, const struct hit *hit);
void spans_cut_all(struct timeline *timeline, struct thread *thread, uint64_t time);
void spans_cut_category(struct timeline *timeline, struct thread *thread, uint32_t category,
			uint64_t time);
void spans_settle(struct timeline *timeline, struct thread *thread);
void spans_peek(struct timeline *timeline, const struct thread *thread, uint64_t time);
void spans_free(struct timeline *timeline, struct thread *thread);

static inline void point_deliver(struct timeline *timeline, enum traceprobe_event_kind kind,
				 struct thread *thread, struct hit *hit, uint64_t id)
{
	struct held view = hit_view(hit);
	struct traceprobe_event *event = event_fill(&timeline->event, kind, &thread->shown, &view);

	event->time_ns = hit->time;
	event->id = id;
	event_deliver(timeline, event);
}

/* Most hits are of these three kinds, in a session that keeps every span. */
static inline void timeline_hit(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	bool is_usual = timeline->keeps_all && !hit->is_timed;

	timeline->summary.events++;
	if (is_usual && hit->kind == TRACEPROBE_KIND_SCOPE) {
		span_begin(timeline, thread, hit);
	} else if (is_usual && hit->kind == TRACEPROBE_KIND_SCOPE_END) {
		span_end(timeline, thread, hit);
	} else if (is_usual && hit->kind == TRACEPROBE_KIND_INSTANT) {
		hit->time = thread_tick(thread, hit->time);
		point_deliver(timeline, TRACEPROBE_EVENT_INSTANT, thread, hit, 0);
	} else {
		timeline_any_hit(timeline, thread, hit);
	}
}

/* async.c. For asyncs_cut, -1 is any category or process. */
void async_begin(struct timeline *timeline, struct thread *thread, const struct hit *hit);
void async_end(struct timeline *timeline, struct thread *thread, const struct hit *hit);
void asyncs_cut(struct timeline *timeline, int64_t category, int64_t pid, uint64_t time);
void asyncs_peek(struct timeline *timeline, uint64_t time);
void asyncs_free(struct timeline *timeline);

/* flows.c. The flow's own id, or 0 if its begin was not seen. */
uint64_t flow_follow(struct timeline *timeline, const struct thread *thread, const struct hit *hit);
