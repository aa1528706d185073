/*
 * Pairs the begins and ends on one thread's stack, which is the one span stack: each span gets its
 * parent and depth here when it begins, and its self time when it ends.
 *
 * Spans must nest, so when one ends, all that are still open inside it are cut there and marked. A
 * TP_BEGIN that is cut leaves a ghost for its TP_END to find, which would else close an outer span.
 *
 * A scope with an id is not cut: it roams. It may be a suspended fiber's or coroutine's, so it
 * leaves the stack for the async spans, where its end finds it from any thread.
 */
#include <sys/param.h>

#include "decode/timeline.h"

#define SHALLOW 64 /* a stack this deep is never cut for memory, and always searched */
#define SEARCH_STEPS_PER_HIT 512
#define SEARCH_STEPS_FREE (1U << 24)
/* Two scopes whose frames are nearer than this are taken to be on one fiber's stack. */
#define NEAR_FRAME 8192

static uint64_t *open_count(struct timeline *timeline, const struct open_span *span)
{
	return &timeline->categories[span->held.site->category_id].open_count;
}

static bool span_roams(const struct open_span *span)
{
	return span->held.traits & HIT_ROAMS && !span->ghosts && !span->cut_time;
}

/* With a time or a track of the program's own, it need not nest. */
__attribute__((noinline)) static void span_deliver_apart(struct timeline *timeline,
							 const struct thread *thread,
							 const struct open_span *span,
							 uint64_t time, const struct hit *end)
{
	struct traceprobe_event *event = event_fill(&timeline->event, TRACEPROBE_EVENT_ASYNC_SPAN,
						    &thread->shown, &span->held);

	event->flags |= TRACEPROBE_EVENT_LINKED;
	event->id = span->ids.span_id;
	event->end_thread = &thread->shown;
	event_deliver_async(timeline, &span->held, &span->ids, span->time, time, end);
}

/* `end` is NULL if the span is cut. `covered_ns` is the thread's, or stands in for it. */
static inline __attribute__((always_inline)) void
span_deliver(struct timeline *timeline, const struct thread *thread, const struct open_span *span,
	     uint64_t time, const struct hit *end, uint64_t *covered_ns)
{
	struct traceprobe_event *event = &timeline->event;

	if ((span->held.traits | (end ? end->traits : 0)) & (HIT_AT | HIT_TRACK)) {
		span_deliver_apart(timeline, thread, span, time, end);
		return;
	}
	event_fill(event, TRACEPROBE_EVENT_SPAN, &thread->shown, &span->held);
	if (!event_finish_span(timeline, &span->ids, span->time, time, end))
		return;
	event->self_ns =
		event->duration_ns - MIN(event->duration_ns, *covered_ns - span->covered_ns);
	*covered_ns += event->self_ns;
	event_deliver(timeline, event);
}

static inline __attribute__((always_inline)) void span_close(struct timeline *timeline,
							     struct thread *thread,
							     const struct open_span *span,
							     uint64_t time, const struct hit *end)
{
	if (!span->cut_time)
		--*open_count(timeline, span);
	/* A span inside one that was cut is still known to lie within it. */
	time = thread_tick(thread, span->cut_time ? span->cut_time : time);
	span_deliver(timeline, thread, span, time, end, &thread->covered_ns);
}

/* Entries move by swapping, so that each keeps a buffer of its own. */
static void span_swap(struct open_span *a, struct open_span *b)
{
	struct open_span held = *a;

	*a = *b;
	*b = held;
}

static struct span_ids ids_below(const struct thread *thread, size_t depth)
{
	return depth ? thread->spans.items[depth - 1].ids : SPAN_IDS_NONE;
}

/* What is around the entry has changed. */
static void span_renest(struct open_span *span, const struct span_ids *outer)
{
	if (span->ghosts)
		span->ids = *outer;
	else if (span->ids.flags & TRACEPROBE_EVENT_LINKED)
		span->ids.depth = outer->depth + 1;
	else
		span_ids_nest(&span->ids, outer);
}

/*
 * Hands over to the async spans those from `depth` up that roam. One that began while another
 * fiber's scope was open loses that as its parent, and gets `outer`.
 */
static void spans_release(struct timeline *timeline, struct thread *thread, size_t depth,
			  struct span_ids outer, uint64_t time)
{
	struct open_span *spans = thread->spans.items;
	struct span_ids previous = outer;
	size_t kept = depth;
	uint64_t frame = 0;

	for (size_t i = depth; i < thread->spans.count; i++) {
		struct open_span *span = &spans[i];

		if (!span_roams(span)) {
			span_swap(&spans[kept++], span);
			continue;
		}
		span_renest(span, span->id - frame + NEAR_FRAME < UINT64_C(2) * NEAR_FRAME
					  ? &previous
					  : &outer);
		previous = span->ids;
		frame = span->id;
		--*open_count(timeline, span);
		async_adopt(timeline, thread, span, MAX(time, thread->last_time));
	}
	thread->spans.count = kept;
}

static void cut_above(struct timeline *timeline, struct thread *thread, size_t depth, uint64_t time)
{
	for (size_t i = thread->spans.count; i-- > depth;) {
		struct open_span *span = &thread->spans.items[i];

		if (span->ghosts)
			continue;
		span_close(timeline, thread, span, time, NULL);
		span->ghosts = span->has_own_end && !span->cut_time;
	}
}

/* Removes the closed entries from `depth` up, and keeps the ghosts among them. */
static void ghosts_gather(struct thread *thread, size_t depth)
{
	struct open_span *spans = thread->spans.items;

	for (size_t i = depth; i < thread->spans.count; i++) {
		if (!spans[i].ghosts)
			continue;
		if (depth && spans[depth - 1].ghosts && spans[depth - 1].pair == spans[i].pair) {
			spans[depth - 1].ghosts =
				MIN(spans[depth - 1].ghosts + spans[i].ghosts, INT32_MAX);
			continue;
		}
		spans[i].ids = ids_below(thread, depth);
		span_swap(&spans[depth++], &spans[i]);
	}
	thread->spans.count = depth;
}

void spans_cut_all(struct timeline *timeline, struct thread *thread, uint64_t time)
{
	cut_above(timeline, thread, 0, time);
	thread->spans.count = 0;
}

void spans_cut_category(struct timeline *timeline, struct thread *thread, uint32_t category,
			const struct known_site *site, uint64_t time)
{
	ARRAY_EACH(span, thread->spans) {
		if (span->cut_time || span->held.site->category_id != category ||
		    (site && span->pair != site->pair))
			continue;
		*open_count(timeline, span) -= !span->ghosts;
		span->cut_time = MAX(MIN(time, thread->exit_time ?: time), 1);
	}
}

bool spans_may_roam(const struct thread *thread)
{
	ARRAY_EACH(span, thread->spans)
		if (span_roams(span))
			return true;
	return false;
}

/* A span whose category went off waits for those inside it, which are still being recorded. */
void spans_settle(struct timeline *timeline, struct thread *thread)
{
	while (thread->spans.count && thread->spans.items[thread->spans.count - 1].cut_time) {
		const struct open_span *span = &thread->spans.items[--thread->spans.count];

		if (!span->ghosts)
			span_close(timeline, thread, span, 0, NULL);
	}
}

static inline bool span_pairs(const struct open_span *span, const struct hit *hit)
{
	return span->pair == hit->pair && !span->cut_time &&
	       (!(hit->traits & (HIT_FRAME | HIT_ROAMS)) || span->id == hit->id);
}

/*
 * How many entries a search may still look at. Ends that have no begin would else each cost as much
 * as all that is open; this way, the worst is that a few more spans are marked unfinished.
 */
static size_t search_reach(const struct timeline *timeline)
{
	uint64_t earned = SEARCH_STEPS_FREE + timeline->summary.events * SEARCH_STEPS_PER_HIT;

	return earned - MIN(earned, timeline->search_steps);
}

/* One more than the index of the innermost entry that this hit pairs with, or 0. */
static size_t span_find(struct timeline *timeline, const struct thread *thread,
			const struct hit *hit, size_t reach)
{
	size_t count = thread->spans.count, depth = count, floor = count - MIN(count, reach);

	while (depth > floor && !span_pairs(&thread->spans.items[depth - 1], hit))
		depth--;
	timeline->search_steps += count - depth + 1;
	return depth > floor ? depth : 0;
}

/* Cuts the spans that cannot be open any more, given that this one begins. */
__attribute__((noinline)) static void cut_abandoned(struct timeline *timeline,
						    struct thread *thread, const struct hit *hit)
{
	size_t keep = thread->spans.count, reach = SHALLOW + search_reach(timeline);

	if (hit->traits & HIT_EXCLUSIVE) {
		size_t found = span_find(timeline, thread, hit, reach);

		keep = found ? found - 1 : keep;
	}
	/* A frame that is no higher than the new one was left by longjmp or a throw. */
	for (size_t i = keep; hit->traits & HIT_FRAME && i-- && reach--; timeline->search_steps++) {
		const struct open_span *span = &thread->spans.items[i];

		if (!(span->held.traits & HIT_FRAME))
			continue;
		if (hit->traits & HIT_ROAMS && span_roams(span) && (span->id ^ hit->id) >> 32) {
			/* Another goroutine has the thread now. */
			spans_release(timeline, thread, 0, SPAN_IDS_NONE, hit->time);
			return;
		}
		if (span->id > hit->id)
			break;
		keep = i;
	}
	cut_above(timeline, thread, keep, 0);
	ghosts_gather(thread, keep);
}

/* Ends that never come must not use up memory. */
__attribute__((noinline)) static bool spans_make_room(struct timeline *timeline,
						      struct thread *thread)
{
	bool has_room;

	if (thread->spans.count == TIMELINE_MAX_DEPTH ||
	    (timeline->bytes_held > TIMELINE_MAX_HELD && thread->spans.count > SHALLOW)) {
		spans_release(timeline, thread, 0, SPAN_IDS_NONE, 0);
		spans_cut_all(timeline, thread, 0);
		spans_free(timeline, thread);
	}
	timeline->bytes_held -= thread->spans.capacity * sizeof(struct open_span);
	has_room = ARRAY_RESERVE(thread->spans, thread->spans.count + 1);
	timeline->bytes_held += thread->spans.capacity * sizeof(struct open_span);
	return has_room;
}

/* The entry above the innermost, filled in but for its time and ids. NULL if the hit is lost. */
static inline struct open_span *span_prepare(struct timeline *timeline, struct thread *thread,
					     const struct hit *hit)
{
	struct open_span *span;
	bool has_room;

	if (hit->traits & (HIT_EXCLUSIVE | HIT_FRAME))
		cut_abandoned(timeline, thread, hit);
	has_room = thread->spans.count < MIN(thread->spans.capacity, SHALLOW) ||
		   spans_make_room(timeline, thread);
	span = has_room ? &thread->spans.items[thread->spans.count] : NULL;
	if (!has_room || !held_store(&span->held, hit, &timeline->bytes_held)) {
		timeline->summary.events--;
		timeline->lost_here++;
		timeline_loss(timeline, thread, 1, hit->time);
		return NULL;
	}
	span->cut_time = span->ghosts = 0;
	span->covered_ns = thread->covered_ns;
	span->id = hit->id;
	span->pair = hit->pair;
	span->has_own_end = hit->kind == TRACEPROBE_KIND_BEGIN;
	++*open_count(timeline, span);
	return span;
}

void span_begin(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	struct open_span *span = span_prepare(timeline, thread, hit);

	if (!span)
		return;
	span->time = thread_tick(thread, hit->time);
	timeline_ids_begin(timeline, thread, hit, span->time, thread_innermost(thread), &span->ids);
	thread->spans.count++;
}

void span_insert(struct timeline *timeline, struct thread *thread, const struct hit *hit,
		 uint64_t cut_time)
{
	struct open_span *span = span_prepare(timeline, thread, hit), *spans = thread->spans.items;
	size_t depth = thread->spans.count;
	struct span_ids outer;

	if (!span)
		return;
	*open_count(timeline, span) -= cut_time != 0;
	span->cut_time = cut_time;
	span->time = hit->time;
	thread->last_time = MAX(thread->last_time, hit->time);
	for (; depth && spans[depth - 1].time > hit->time && thread->spans.count - depth < SHALLOW;
	     depth--) {
		spans[depth].covered_ns = spans[depth - 1].covered_ns;
		span_swap(&spans[depth - 1], &spans[depth]);
	}
	outer = ids_below(thread, depth);
	timeline_ids_begin(timeline, thread, hit, hit->time, &outer, &spans[depth].ids);
	for (thread->spans.count++; ++depth < thread->spans.count;)
		span_renest(&spans[depth], &spans[depth - 1].ids);
}

/* Takes an entry out from under those that stay open. */
static void span_remove(struct thread *thread, size_t index)
{
	struct open_span *spans = thread->spans.items;

	for (thread->spans.count--; index < thread->spans.count; index++)
		span_swap(&spans[index], &spans[index + 1]);
}

/* The scope at `index` has moved to another thread. What began above it was never inside it. */
static void span_leave(struct timeline *timeline, struct thread *thread, size_t index)
{
	struct open_span *span = &thread->spans.items[index];

	if (thread->spans.count - index > SHALLOW) {
		spans_release(timeline, thread, index, ids_below(thread, index), 0);
	} else {
		--*open_count(timeline, span);
		async_adopt(timeline, thread, span, thread->last_time);
		span_remove(thread, index);
	}
	for (; index < thread->spans.count; index++) {
		struct span_ids outer = ids_below(thread, index);

		span_renest(&thread->spans.items[index], &outer);
	}
	if (thread->exit_time && !spans_may_roam(thread))
		thread_end(timeline, thread, 0);
}

/* Ends a scope that began on another thread of the process. False if there is none. */
static bool roaming_end(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	for (struct thread *other = thread->process->threads; other && search_reach(timeline);
	     other = other->next) {
		size_t depth = other == thread
				       ? 0
				       : span_find(timeline, other, hit, search_reach(timeline));

		if (!depth || !span_roams(&other->spans.items[depth - 1]))
			continue;
		span_leave(timeline, other, depth - 1);
		timeline->latest_thread = thread;
		return async_end(timeline, thread, hit);
	}
	return false;
}

/* An end that is not that of the innermost span. */
__attribute__((noinline)) static void odd_end(struct timeline *timeline, struct thread *thread,
					      const struct hit *hit)
{
	size_t depth = span_find(timeline, thread, hit, SHALLOW);
	struct open_span *span;

	if (!depth && hit->traits & HIT_ROAMS && async_end(timeline, thread, hit))
		return;
	if (!depth && thread->spans.count > SHALLOW)
		depth = span_find(timeline, thread, hit, search_reach(timeline));
	if (!depth) {
		timeline->summary.unmatched_ends +=
			!(hit->traits & HIT_ROAMS) || !roaming_end(timeline, thread, hit);
		return;
	}
	span = &thread->spans.items[depth - 1];
	if (span->ghosts) {
		timeline->summary.unmatched_ends++;
		if (!--span->ghosts)
			span_remove(thread, depth - 1);
	} else {
		spans_release(timeline, thread, depth, ids_below(thread, depth - 1), hit->time);
		cut_above(timeline, thread, depth,
			  hit->time - MIN(hit->time, thread->spans.count - depth));
		span_close(timeline, thread, span, hit->time, hit);
		ghosts_gather(thread, depth - 1);
	}
	spans_settle(timeline, thread);
}

void span_end(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	size_t depth = thread->spans.count;
	const struct open_span *span = depth ? &thread->spans.items[depth - 1] : NULL;

	if (!span || !span_pairs(span, hit) || span->ghosts) {
		odd_end(timeline, thread, hit);
		return;
	}
	thread->spans.count--;
	span_close(timeline, thread, span, hit->time, hit);
	if (depth > 1 && span[-1].cut_time)
		spans_settle(timeline, thread);
}

void spans_peek(struct timeline *timeline, const struct thread *thread, uint64_t time)
{
	uint64_t covered_ns = thread->covered_ns;

	time = MAX(thread->exit_time ?: time, thread->last_time);
	for (size_t i = thread->spans.count; i--;)
		if (!thread->spans.items[i].ghosts)
			span_deliver(timeline, thread, &thread->spans.items[i], ++time, NULL,
				     &covered_ns);
}

void spans_free(struct timeline *timeline, struct thread *thread)
{
	for (size_t i = 0; i < thread->spans.capacity; i++)
		held_free(&thread->spans.items[i].held, &timeline->bytes_held);
	timeline->bytes_held -= thread->spans.capacity * sizeof(thread->spans.items[0]);
	free(thread->spans.items);
	memset(&thread->spans, 0, sizeof(thread->spans));
}
