/*
 * Pairs the begins and ends on one thread's stack.
 *
 * Spans must nest, so when one ends, all that are still open inside it are cut there and marked. A
 * TP_BEGIN that is cut leaves a ghost for its TP_END to find, which would else close an outer span.
 */
#include <sys/param.h>

#include "decode/timeline.h"
#include "support/text.h"

#define SHALLOW 64 /* a stack this deep is never cut for memory */

static uint64_t *open_count(struct timeline *timeline, const struct open_span *span)
{
	return &timeline->categories[span->held.site->category_id].open_count;
}

/* `end` is NULL if the span is cut. */
static inline void span_close(struct timeline *timeline, struct thread *thread,
			      const struct open_span *span, uint64_t time, const struct hit *end)
{
	if (!span->cut_time)
		--*open_count(timeline, span);
	if (span->is_dropped)
		return;
	/* A span inside one that was cut is still known to lie within it. */
	time = thread_tick(thread, span->cut_time ? span->cut_time : time);
	event_fill(&timeline->event, TRACEPROBE_EVENT_SPAN, &thread->shown, &span->held);
	event_deliver_span(timeline, span->time, time, end);
}

/* Entries move by swapping, so that each keeps a buffer of its own. */
static void span_swap(struct open_span *a, struct open_span *b)
{
	struct open_span held = *a;

	*a = *b;
	*b = held;
}

static void cut_above(struct timeline *timeline, struct thread *thread, size_t depth, uint64_t time)
{
	for (size_t i = thread->spans.count; i-- > depth;) {
		struct open_span *span = &thread->spans.items[i];

		if (span->ghosts)
			continue;
		span_close(timeline, thread, span, time, NULL);
		span->ghosts = span->has_own_end && !span->cut_time;
		span->is_dropped = false;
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
		spans[i].is_dropped = depth && spans[depth - 1].is_dropped;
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
			uint64_t time)
{
	ARRAY_EACH(span, thread->spans) {
		if (span->cut_time || span->held.site->category_id != category)
			continue;
		*open_count(timeline, span) -= !span->ghosts;
		span->cut_time = MAX(time, 1);
	}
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

/* One more than the index of the innermost entry that this hit pairs with, or 0. */
static inline size_t span_find(const struct thread *thread, const struct hit *hit)
{
	bool by_frame = hit->site->flags & RECORD_SITE_FRAME;
	size_t depth = thread->spans.count;

	for (; depth; depth--) {
		const struct open_span *span = &thread->spans.items[depth - 1];

		if (span->pair == hit->pair && !span->cut_time &&
		    (!by_frame || span->frame == hit->id))
			break;
	}
	return depth;
}

/* Cuts the spans that cannot be open any more, given that this one begins. */
static void cut_abandoned(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	size_t keep = thread->spans.count;

	if (hit->site->flags & RECORD_SITE_EXCLUSIVE) {
		size_t found = span_find(thread, hit);

		keep = found ? found - 1 : keep;
	}
	/* A frame that is no higher than the new one was left by longjmp or a throw. */
	for (size_t i = keep; hit->site->flags & RECORD_SITE_FRAME && i--;) {
		uint64_t frame = thread->spans.items[i].frame;

		if (frame > hit->id)
			break;
		keep = frame ? i : keep;
	}
	cut_above(timeline, thread, keep, 0);
	ghosts_gather(thread, keep);
}

static bool sampling_drops(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	size_t depth = thread->spans.count;

	if (hit->is_sampled)
		return false;
	while (depth && thread->spans.items[depth - 1].ghosts)
		depth--;
	return depth ? thread->spans.items[depth - 1].is_dropped
		     : thread->outermost_seen[text_equal(hit->site->category,
							 TEXT("kernel.syscall"))]++ %
				       timeline->summary.sample !=
			       0;
}

/* Ends that never come must not use up memory. */
__attribute__((noinline)) static bool spans_make_room(struct timeline *timeline,
						      struct thread *thread)
{
	bool has_room;

	if (thread->spans.count == TIMELINE_MAX_DEPTH ||
	    (timeline->bytes_held > TIMELINE_MAX_HELD && thread->spans.count > SHALLOW)) {
		spans_cut_all(timeline, thread, 0);
		spans_free(timeline, thread);
	}
	timeline->bytes_held -= thread->spans.capacity * sizeof(struct open_span);
	has_room = ARRAY_RESERVE(thread->spans, thread->spans.count + 1);
	timeline->bytes_held += thread->spans.capacity * sizeof(struct open_span);
	return has_room;
}

static inline struct open_span *span_push(struct timeline *timeline, struct thread *thread,
					  const struct hit *hit)
{
	bool is_dropped, has_room;
	struct open_span *span;

	if (hit->site->flags & (RECORD_SITE_EXCLUSIVE | RECORD_SITE_FRAME))
		cut_abandoned(timeline, thread, hit);
	is_dropped = timeline->summary.sample > 1 && sampling_drops(timeline, thread, hit);
	has_room = thread->spans.count < MIN(thread->spans.capacity, SHALLOW) ||
		   spans_make_room(timeline, thread);
	span = has_room ? &thread->spans.items[thread->spans.count] : NULL;
	if (!has_room || !held_store(&span->held, hit, &timeline->bytes_held)) {
		timeline->summary.events--;
		timeline->lost_here++;
		timeline_loss(timeline, thread, 1, hit->time);
		return NULL;
	}
	thread->spans.count++;
	span->cut_time = span->ghosts = 0;
	span->frame = hit->site->flags & RECORD_SITE_FRAME ? hit->id : 0;
	span->pair = hit->pair;
	span->has_own_end = hit->kind == TRACEPROBE_KIND_BEGIN;
	span->is_dropped = is_dropped;
	++*open_count(timeline, span);
	return span;
}

void span_begin(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	struct open_span *span = span_push(timeline, thread, hit);

	if (span)
		span->time = span->is_dropped ? hit->time : thread_tick(thread, hit->time);
}

void span_insert(struct timeline *timeline, struct thread *thread, const struct hit *hit,
		 uint64_t cut_time)
{
	struct open_span *span = span_push(timeline, thread, hit);

	if (!span)
		return;
	*open_count(timeline, span) -= cut_time != 0;
	span->cut_time = cut_time;
	span->time = hit->time;
	thread->last_time = MAX(thread->last_time, hit->time);
	for (; span > thread->spans.items && span[-1].time > span->time; span--)
		span_swap(span - 1, span);
}

/* An end that is not that of the innermost span, which is at `depth` if there is one. */
__attribute__((noinline)) static void odd_end(struct timeline *timeline, struct thread *thread,
					      const struct hit *hit, size_t depth)
{
	struct open_span *span = depth ? &thread->spans.items[depth - 1] : NULL;

	if (!span || span->ghosts) {
		timeline->summary.unmatched_ends++;
		if (!span || --span->ghosts)
			return;
		for (thread->spans.count--; depth <= thread->spans.count; depth++, span++)
			span_swap(span, span + 1);
	} else {
		cut_above(timeline, thread, depth,
			  hit->time - MIN(hit->time, thread->spans.count - depth));
		span_close(timeline, thread, span, hit->time, hit);
		ghosts_gather(thread, depth - 1);
	}
	spans_settle(timeline, thread);
}

void span_end(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	size_t depth = span_find(thread, hit);

	if (!depth || depth < thread->spans.count || thread->spans.items[depth - 1].ghosts) {
		odd_end(timeline, thread, hit, depth);
		return;
	}
	span_close(timeline, thread, &thread->spans.items[--thread->spans.count], hit->time, hit);
	if (depth > 1 && thread->spans.items[depth - 2].cut_time)
		spans_settle(timeline, thread);
}

void spans_peek(struct timeline *timeline, const struct thread *thread, uint64_t time)
{
	time = MAX(time, thread->last_time);
	for (size_t i = thread->spans.count; i--;) {
		const struct open_span *span = &thread->spans.items[i];

		if (span->ghosts || span->is_dropped)
			continue;
		event_fill(&timeline->event, TRACEPROBE_EVENT_SPAN, &thread->shown, &span->held);
		event_deliver_span(timeline, span->time, ++time, NULL);
	}
}

void spans_free(struct timeline *timeline, struct thread *thread)
{
	for (size_t i = 0; i < thread->spans.capacity; i++)
		held_free(&thread->spans.items[i].held, &timeline->bytes_held);
	timeline->bytes_held -= thread->spans.capacity * sizeof(thread->spans.items[0]);
	free(thread->spans.items);
	memset(&thread->spans, 0, sizeof(thread->spans));
}
