/*
 * What the decoder knows of the traced program at the time that it has reached: its threads, what
 * is open on them, and which categories are on. Hits come in here in order of time, and leave as
 * events. Each source file named below has one job.
 */
#pragma once

#include "decode/context/state.h"
#include "decode/flows.h"
#include "decode/held.h"
#include "decode/sink.h"
#include "support/intern.h"

#define TIMELINE_MAX_THREADS (1U << 18)
#define TIMELINE_MAX_DEPTH 16384
#define TIMELINE_MAX_ASYNC 65536
#define TIMELINE_MAX_HELD (64U << 20)
#define TIMELINE_PID_BUCKETS 4096
#define TIMELINE_ALIASES 4096
#define TIMELINE_NAME_SIZE 64

struct open_span {
	struct held held;
	struct span_ids ids; /* a ghost has those of the span around it */
	uint64_t time;
	uint64_t cut_time;   /* not 0: its category went off then, so its end will not be seen */
	uint64_t covered_ns; /* its thread's, when it began */
	uint64_t id;	     /* its hit's, with HIT_FRAME or HIT_ROAMS */
	uint32_t pair;
	uint32_t ghosts;  /* not 0: it stands for so many cut spans, whose ends may come */
	bool has_own_end; /* TP_BEGIN: its end is not tied to a block */
};

struct process {
	int32_t pid;
	char name[TIMELINE_NAME_SIZE];
	bool has_own_name;  /* the program gave it, so the kernel's no longer counts */
	const char *labels; /* in the timeline's */
	uint64_t revision;  /* of its name and labels */
	struct thread *threads;
	UT_hash_handle hh;
};

struct thread {
	struct traceprobe_thread shown;
	struct process *process;
	uint64_t last_time;  /* of its latest edge or instant */
	uint64_t seed;	     /* of its spans' ids */
	uint64_t covered_ns; /* grows by the self time of each span that it delivers */
	/* For sampling: the program's requests, and system calls outside any. */
	uint64_t roots_seen[2];
	/* Not 0: it exited then, and stays as its open scopes may yet end on another thread. */
	uint64_t exit_time;
	ARRAY(struct open_span) spans;
	struct open_state state;
	bool has_appeared;
	bool has_cut_query;
	bool has_own_name;
	char name[TIMELINE_NAME_SIZE], process_name[TIMELINE_NAME_SIZE];
	struct thread *prev, *next; /* in its process */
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
	bool keeps_all;	   /* there is a sink, and no least duration */
	traceprobe_event_fn *on_notice;
	void *notice_context;
	struct traceprobe_event event;
	struct traceprobe_arg merged[2 * HIT_MAX_ARGS];
	struct category_time *categories;
	struct thread *threads, *latest_thread;
	struct process *processes;
	struct open_async *asyncs, *spare_asyncs;
	struct open_async *asyncs_by_age;
	struct open_async *asyncs_by_pid[TIMELINE_PID_BUCKETS];
	struct flows flows;
	/* Each pair of a cgroup and container id, and which of them each process has. */
	struct intern labels, labels_by_pid;
	/* Node.js's trace ids that gave way to that of a span around them, and those ones. */
	uint8_t aliases[TIMELINE_ALIASES][2][16];
	size_t async_count, bytes_held, exited_count;
	uint64_t revisions, last_counter_time, whole_count;
	uint64_t search_steps; /* spent on looking for the begins of ends */
	struct context_state context;
	bool queries_have_parents;
	bool is_at_cut; /* what comes now is the last of a stream with no END, and may have holes */
	/* What began up to then may have had its end, and a new begin with the same id, lost. */
	uint64_t doubtful_time;
	uint64_t lost_here;	/* events that came, and could not be decoded or kept */
	uint64_t lost_reported; /* the sum of the gaps that records have told of */
};

/* timeline.c */
void timeline_any_hit(struct timeline *timeline, struct thread *thread, struct hit *hit);
void timeline_late_begin(struct timeline *timeline, struct thread *thread, struct hit *hit);
void timeline_switch(struct timeline *timeline, uint32_t category, bool on, uint64_t time);
/* Its ends will not be seen any more. */
void timeline_site_off(struct timeline *timeline, const struct known_site *site, uint64_t time);
void timeline_loss(struct timeline *timeline, struct thread *thread, uint64_t events,
		   uint64_t time);
/* For a record that `record_may_follow_gap`. */
void timeline_gap(struct timeline *timeline, struct thread *thread,
		  const struct record_stamp *record, uint64_t time);
/* Events of any thread may have been lost, up to that time. */
void timeline_doubt(struct timeline *timeline, uint64_t time);
void timeline_notice(struct timeline *timeline, struct thread *thread, uint64_t time,
		     enum traceprobe_notice notice, const struct traceprobe_arg *args,
		     uint32_t arg_count);

static inline bool record_may_follow_gap(const struct timeline *timeline,
					 const struct record_stamp *record)
{
	return record->lost || (record->head.flags & RECORD_MOVED && timeline->is_at_cut);
}

/* links.c. With sampling, gives a root a trace id that is chosen once in so many times that `seen`
 * grows. */
void timeline_sample_root(const struct timeline *timeline, uint64_t *seen, struct span_ids *ids);
void timeline_apply_context(struct timeline *timeline, const struct span_ids *context,
			    struct span_ids *ids);
void timeline_link(struct timeline *timeline, struct thread *thread, const struct hit *hit,
		   struct span_ids *ids);

static inline const struct span_ids *thread_innermost(const struct thread *thread)
{
	static const struct span_ids none = { .depth = UINT32_MAX };

	return thread->spans.count ? &thread->spans.items[thread->spans.count - 1].ids : &none;
}

/* The ids of the span that this hit begins, inside `outer`. */
static inline void timeline_ids_begin(struct timeline *timeline, struct thread *thread,
				      const struct hit *hit, uint64_t time,
				      const struct span_ids *outer, struct span_ids *ids)
{
	span_ids_begin(ids, thread->seed, time, outer);
	if (hit->traits & (HIT_LINKS | HIT_CONTEXT) || timeline->summary.sample > 1)
		timeline_link(timeline, thread, hit, ids);
}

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
	return (struct held){ hit->site, hit->name, hit->args, hit->arg_count,
			      .is_regular = hit->is_regular };
}

static inline void event_deliver(struct timeline *timeline, const struct traceprobe_event *event)
{
	if (timeline->sink)
		timeline->sink->event(timeline->sink, event);
}

/* Adds what the prepared span's end brings: arguments, and with them maybe a parent or an error. */
void event_take_end(struct timeline *timeline, const struct hit *end);

/* Delivers the prepared event on that track. */
void event_deliver_on(struct timeline *timeline, struct traceprobe_text track);

/*
 * Gives the prepared span its times, and says whether it is long enough to be delivered. `end` is
 * NULL if it is unfinished.
 */
static inline bool event_finish_span(struct timeline *timeline, const struct span_ids *ids,
				     uint64_t begin_time, uint64_t end_time, const struct hit *end)
{
	struct traceprobe_event *event = &timeline->event;

	event->time_ns = begin_time;
	event->duration_ns = end_time > begin_time ? end_time - begin_time : 1;
	if (event->duration_ns < timeline->summary.min_duration_ns)
		return false;
	span_ids_show(ids, event);
	event->hits += end != NULL;
	event->flags |= end ? 0 : TRACEPROBE_EVENT_UNFINISHED;
	if (end && end->arg_count)
		event_take_end(timeline, end);
	return true;
}

/* As that, for an async span, which it delivers. The program's own times count, if it gave any. */
void event_deliver_async(struct timeline *timeline, const struct held *begin,
			 const struct span_ids *ids, uint64_t begin_time, uint64_t end_time,
			 const struct hit *end);

/* threads.c. NULL if there are too many threads. */
struct thread *thread_search(struct timeline *timeline, uint32_t pid, uint32_t tid);
void thread_rename(struct timeline *timeline, struct thread *thread,
		   const struct record_names *names);
void thread_take_names(struct timeline *timeline, struct thread *thread, const struct hit *hit);
/* False if the record is malformed. */
bool process_label(struct timeline *timeline, const struct record *record);
void thread_exit(struct timeline *timeline, struct thread *thread, uint64_t time);
/* Cuts all that is open on it, and forgets it. */
void thread_end(struct timeline *timeline, struct thread *thread, uint64_t time);
void process_end(struct timeline *timeline, uint32_t pid, uint64_t time);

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
/* Those of the category or, unless it is NULL, only of that site. */
void spans_cut_category(struct timeline *timeline, struct thread *thread, uint32_t category,
			const struct known_site *site, uint64_t time);
bool spans_may_roam(const struct thread *thread);
void spans_settle(struct timeline *timeline, struct thread *thread);
void spans_peek(struct timeline *timeline, const struct thread *thread, uint64_t time);
void spans_free(struct timeline *timeline, struct thread *thread);

static inline void instant_deliver(struct timeline *timeline, struct thread *thread,
				   struct hit *hit)
{
	struct held view = hit_view(hit);
	struct traceprobe_event *event =
		event_fill(&timeline->event, TRACEPROBE_EVENT_INSTANT, &thread->shown, &view);

	event->time_ns = thread_tick(thread, hit->time);
	span_ids_show_inside(thread_innermost(thread), event);
	event_deliver(timeline, event);
}

#define HIT_USUAL (HIT_FRAME | HIT_ROAMS | HIT_EXCLUSIVE | HIT_LINKS | HIT_SAMPLED)

/* Most hits are of these three kinds, in a session that keeps every span. */
static inline __attribute__((always_inline)) void
timeline_hit(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	bool is_usual = timeline->keeps_all && !(hit->traits & ~HIT_USUAL);

	timeline->summary.events++;
	if (is_usual && hit->kind == TRACEPROBE_KIND_SCOPE) {
		span_begin(timeline, thread, hit);
	} else if (is_usual && hit->kind == TRACEPROBE_KIND_SCOPE_END) {
		span_end(timeline, thread, hit);
	} else if (is_usual && hit->kind == TRACEPROBE_KIND_INSTANT) {
		instant_deliver(timeline, thread, hit);
	} else {
		timeline_any_hit(timeline, thread, hit);
	}
}

/* async.c. For asyncs_cut, -1 is any category or process. */
void async_begin(struct timeline *timeline, struct thread *thread, const struct hit *hit);
/* False if it ends none. */
bool async_end(struct timeline *timeline, struct thread *thread, const struct hit *hit);
/* Takes over a scope that no longer nests on its thread, and was open at least until `time`. */
void async_adopt(struct timeline *timeline, const struct thread *thread, struct open_span *span,
		 uint64_t time);
void asyncs_cut(struct timeline *timeline, int64_t category, int64_t pid, uint64_t time);
void asyncs_peek(struct timeline *timeline, uint64_t time);
void asyncs_free(struct timeline *timeline);
