/* Pairs async spans: by process, category, name and id, and the latest first if those repeat. */
#include "decode/timeline.h"
#include "sites/site.h"
#include "support/text.h"

struct async_key {
	uint64_t id;
	int32_t pid;
	uint32_t name; /* a hash of it and the category */
};

struct open_async {
	struct async_key key;
	struct held held;
	uint64_t time;
	struct traceprobe_thread thread; /* a copy, as the thread may end first */
	char thread_name[16], process_name[16];
	/* These have the same key. Only the innermost is in the table. */
	struct open_async *outer, *inner;
	struct open_async *prev, *next; /* by age, or among the spare ones */
	UT_hash_handle hh;
};

static struct async_key key_of(const struct thread *thread, const struct hit *hit)
{
	return (struct async_key){ hit->id, thread->shown.pid,
				   site_pair(hit->site->category, hit->name, 0) };
}

static void async_deliver(struct timeline *timeline, const struct open_async *async, uint64_t time,
			  const struct traceprobe_thread *end_thread, const struct hit *end)
{
	struct traceprobe_event *event = event_fill(&timeline->event, TRACEPROBE_EVENT_ASYNC_SPAN,
						    &async->thread, &async->held);

	event->id = async->key.id;
	event->end_thread = end_thread;
	if (async->time <= timeline->doubtful_time)
		event->flags |= TRACEPROBE_EVENT_UNFINISHED;
	event_deliver_span(timeline, async->time, time, end);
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

static bool async_add(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	struct open_async *async = timeline->spare_asyncs;

	if (!async && !(async = timeline->spare_asyncs = calloc(1, sizeof(*async))))
		return false;
	if (!table_pin(timeline) || !held_store(&async->held, hit, &timeline->bytes_held))
		return false;
	async->key = key_of(thread, hit);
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
	timeline->categories[hit->site->category_id].open_count++;
	async->time = thread_tick(thread, hit->time);
	async->thread = thread->shown;
	async->thread.name.data = memcpy(async->thread_name, thread->name, 16);
	async->thread.process_name.data = memcpy(async->process_name, thread->process_name, 16);
	return true;
}

void async_begin(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	while (timeline->async_count >= TIMELINE_MAX_ASYNC ||
	       (timeline->async_count && timeline->bytes_held > TIMELINE_MAX_HELD))
		async_cut(timeline, timeline->asyncs_by_age, hit->time);
	if (!async_add(timeline, thread, hit)) {
		timeline->summary.events--;
		timeline->lost_here++;
	}
}

void async_end(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	struct async_key key = key_of(thread, hit);
	struct open_async *async;

	HASH_FIND(hh, timeline->asyncs, &key, sizeof(key), async);
	if (!async) {
		timeline->summary.unmatched_ends++;
		return;
	}
	async_deliver(timeline, async, thread_tick(thread, hit->time), &thread->shown, hit);
	async_remove(timeline, async);
}

/* The latest first, so that those that share an id end up nested. */
void asyncs_cut(struct timeline *timeline, int64_t category, int64_t pid, uint64_t time)
{
	struct open_async *async = timeline->asyncs_by_age ? timeline->asyncs_by_age->prev : NULL;

	for (struct open_async *older; async; async = older) {
		older = async == timeline->asyncs_by_age ? NULL : async->prev;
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
