/*
 * Pairs the spans that are on no thread's stack: by process, name and id, and the latest first if
 * those repeat. They are async spans, spans on tracks, and scopes that have ceased to nest.
 */
#include <sys/param.h>

#include "decode/timeline.h"

struct async_key {
	uint64_t id;
	int32_t pid;
	uint32_t name; /* a hash of it and the category; a scope's pair; 0 on a track */
};

struct open_async {
	struct async_key key;
	struct held held;
	struct span_ids ids;
	uint64_t time;
	uint64_t known_until; /* not 0: a scope, which longjmp may have left at any time since */
	struct traceprobe_thread thread; /* a copy, as the thread may end first */
	char thread_name[TIMELINE_NAME_SIZE], process_name[TIMELINE_NAME_SIZE];
	/* These have the same key. Only the innermost is in the table. */
	struct open_async *outer, *inner;
	struct open_async *prev, *next; /* by age, or among the spare ones */
	struct open_async *pid_prev, *pid_next;
	UT_hash_handle hh;
};

static struct async_key key_of(const struct thread *thread, const struct hit *hit)
{
	uint32_t name = hit->traits & HIT_TRACK_ID ? 0
			: hit->traits & HIT_ROAMS  ? hit->pair
						   : hit_name_hash(hit);

	return (struct async_key){ hit->id, thread->shown.pid, name };
}

static struct open_async **pid_bucket(struct timeline *timeline, int64_t pid)
{
	return &timeline->asyncs_by_pid[(uint32_t)pid % TIMELINE_PID_BUCKETS];
}

static void async_deliver(struct timeline *timeline, const struct open_async *async, uint64_t time,
			  const struct traceprobe_thread *end_thread, const struct hit *end)
{
	struct traceprobe_event *event = event_fill(&timeline->event, TRACEPROBE_EVENT_ASYNC_SPAN,
						    &async->thread, &async->held);

	/* A scope's id is an address, which its next run has too. */
	event->id = async->held.traits & HIT_ROAMS ? async->ids.span_id : async->key.id;
	event->end_thread = end_thread;
	if (async->time <= timeline->doubtful_time)
		event->flags |= TRACEPROBE_EVENT_UNFINISHED;
	event_deliver_async(timeline, &async->held, &async->ids, async->time,
			    !end && async->known_until ? async->known_until : time, end);
}

static void async_remove(struct timeline *timeline, struct open_async *async)
{
	timeline->categories[async->held.site->category_id].open_count--;
	timeline->async_count--;
	if (async->outer)
		async->outer->inner = async->inner;
	if (async->inner) {
		async->inner->outer = async->outer;
	} else {
		if (async->outer)
			HASH_ADD(hh, timeline->asyncs, key, sizeof(async->key), async->outer);
		HASH_DEL(timeline->asyncs, async);
	}
	DL_DELETE(timeline->asyncs_by_age, async);
	DL_DELETE2(*pid_bucket(timeline, async->key.pid), async, pid_prev, pid_next);
	LL_PREPEND(timeline->spare_asyncs, async);
}

static void async_cut(struct timeline *timeline, struct open_async *async, uint64_t time)
{
	async_deliver(timeline, async, time, &async->thread, NULL);
	async_remove(timeline, async);
	held_free(&async->held, &timeline->bytes_held);
}

/* uthash frees an empty table, so one entry that matches nothing stays, to save making it again. */
static bool table_pin(struct timeline *timeline)
{
	struct open_async *pin = timeline->asyncs ? NULL : calloc(1, sizeof(*pin));

	if (pin)
		HASH_ADD(hh, timeline->asyncs, key, 1, pin);
	if (!timeline->asyncs)
		free(pin);
	return timeline->asyncs;
}

/* The spare one that async_add will use, or NULL. */
static struct open_async *async_reserve(struct timeline *timeline, uint64_t time)
{
	while (timeline->async_count >= TIMELINE_MAX_ASYNC ||
	       (timeline->async_count && timeline->bytes_held > TIMELINE_MAX_HELD))
		async_cut(timeline, timeline->asyncs_by_age, time);
	if (!timeline->spare_asyncs)
		timeline->spare_asyncs = calloc(1, sizeof(*timeline->spare_asyncs));
	return table_pin(timeline) ? timeline->spare_asyncs : NULL;
}

static bool async_add(struct timeline *timeline, const struct thread *thread, struct async_key key)
{
	struct open_async *async = timeline->spare_asyncs;

	async->key = key;
	async->inner = NULL;
	HASH_FIND(hh, timeline->asyncs, &async->key, sizeof(async->key), async->outer);
	HASH_ADD(hh, timeline->asyncs, key, sizeof(async->key), async);
	if (!HASH_ADDED(async))
		return false;
	if (async->outer) {
		async->outer->inner = async;
		HASH_DEL(timeline->asyncs, async->outer);
	}
	timeline->async_count++;
	timeline->spare_asyncs = async->next;
	DL_APPEND(timeline->asyncs_by_age, async);
	DL_APPEND2(*pid_bucket(timeline, key.pid), async, pid_prev, pid_next);
	timeline->categories[async->held.site->category_id].open_count++;
	async->thread = thread->shown;
	async->thread.name.data = memcpy(async->thread_name, thread->name, TIMELINE_NAME_SIZE);
	async->thread.process_name.data =
		memcpy(async->process_name, thread->process_name, TIMELINE_NAME_SIZE);
	return true;
}

static void begin_lose(struct timeline *timeline)
{
	timeline->summary.events--;
	timeline->lost_here++;
}

void async_begin(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	struct open_async *async = async_reserve(timeline, hit->time);
	bool nests;

	if (!async || !held_store(&async->held, hit, &timeline->bytes_held) ||
	    !async_add(timeline, thread, key_of(thread, hit))) {
		begin_lose(timeline);
		return;
	}
	nests = hit->traits & HIT_TRACK_ID && async->outer;
	async->time = thread_tick(thread, hit->time);
	async->known_until = 0;
	timeline_ids_begin(timeline, thread, hit, async->time,
			   nests ? &async->outer->ids : thread_innermost(thread), &async->ids);
	async->ids.depth = thread_innermost(thread)->depth + 1;
	async->ids.flags |= hit->traits & (HIT_TRACK_ID | HIT_AT) ? TRACEPROBE_EVENT_LINKED : 0;
}

void async_adopt(struct timeline *timeline, const struct thread *thread, struct open_span *span,
		 uint64_t time)
{
	struct open_async *async = async_reserve(timeline, time);
	struct held spare;

	if (!async) {
		begin_lose(timeline);
		return;
	}
	spare = async->held;
	async->held = span->held;
	span->held.args = spare.args;
	span->held.capacity = spare.capacity;
	async->ids = span->ids;
	async->ids.flags |= TRACEPROBE_EVENT_LINKED;
	async->time = span->time;
	async->known_until = MAX(time, 1);
	if (!async_add(timeline, thread,
		       (struct async_key){ span->id, thread->shown.pid, span->pair }))
		begin_lose(timeline);
}

bool async_end(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	struct async_key key = key_of(thread, hit);
	struct open_async *async;

	HASH_FIND(hh, timeline->asyncs, &key, sizeof(key), async);
	if (!async)
		return false;
	async_deliver(timeline, async, thread_tick(thread, hit->time), &thread->shown, hit);
	async_remove(timeline, async);
	return true;
}

static struct open_async *async_before(const struct open_async *async, bool in_bucket)
{
	return in_bucket ? async->pid_prev : async->prev;
}

/* The latest first, so that those that share an id end up nested. */
void asyncs_cut(struct timeline *timeline, int64_t category, int64_t pid, uint64_t time)
{
	struct open_async *first = pid < 0 ? timeline->asyncs_by_age : *pid_bucket(timeline, pid);
	struct open_async *async = first ? async_before(first, pid >= 0) : NULL;

	for (struct open_async *older; async; async = older) {
		older = async == first ? NULL : async_before(async, pid >= 0);
		if ((category < 0 || async->held.site->category_id == category) &&
		    (pid < 0 || async->key.pid == pid))
			async_cut(timeline, async, time++);
	}
}

void asyncs_peek(struct timeline *timeline, uint64_t time)
{
	size_t left = timeline->async_count;
	const struct open_async *async;

	DL_FOREACH(timeline->asyncs_by_age, async)
		async_deliver(timeline, async, time + left--, &async->thread, NULL);
}

void asyncs_free(struct timeline *timeline)
{
	struct open_async *async, *next;

	HASH_FREE_ALL(timeline->asyncs);
	LL_FOREACH_SAFE(timeline->spare_asyncs, async, next) {
		held_free(&async->held, &timeline->bytes_held);
		free(async);
	}
}
