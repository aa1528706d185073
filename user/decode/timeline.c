/* Sends each hit where it belongs, and makes the events that need no pairing. */
#include "decode/timeline.h"

#include <math.h>
#include <sys/param.h>

#include "decode/notice.h"
#include "support/text.h"

/* A key in both the begin and the end has the end's value, unless the ends are shown apart. */
void event_take_end(struct timeline *timeline, const struct hit *end)
{
	struct traceprobe_event *event = &timeline->event;
	bool apart = end->kind == TRACEPROBE_KIND_ASYNC_END;
	uint32_t count = 0;

	if (end->traits & HIT_LINKS) {
		struct span_ids ids = span_ids_of(event);

		span_ids_read_args(&ids, event->category, end->args, end->arg_count);
		timeline->summary.has_late_links |= ids.parent_id != event->parent_id;
		event->flags &= ~(uint32_t)SPAN_IDS_FLAGS;
		span_ids_show(&ids, event);
	}
	for (uint32_t i = 0; i < event->arg_count; i++) {
		bool replaced = false;

		for (uint32_t j = 0; j < end->arg_count && !apart; j++)
			replaced |= text_equal(event->args[i].key, end->args[j].key);
		if (!replaced)
			timeline->merged[count++] = event->args[i];
	}
	memcpy(timeline->merged + count, end->args, end->arg_count * sizeof(end->args[0]));
	event->args = timeline->merged;
	event->arg_count = count + end->arg_count;
	event->end_arg_count = apart ? end->arg_count : 0;
	event->flags &= ~(uint32_t)TRACEPROBE_EVENT_REGULAR;
}

void event_deliver_on(struct timeline *timeline, struct traceprobe_text track)
{
	timeline->event.track = track;
	event_deliver(timeline, &timeline->event);
	timeline->event.track = TEXT("");
}

/* What the program dates before the trace began is left out, like a lone end. */
static bool time_fits(struct timeline *timeline, uint64_t time)
{
	bool fits = time >= timeline->summary.origin_ns && time <= INT64_MAX / 2;

	timeline->summary.unmatched_ends += !fits;
	return fits;
}

void event_deliver_async(struct timeline *timeline, const struct held *begin,
			 const struct span_ids *ids, uint64_t begin_time, uint64_t end_time,
			 const struct hit *end)
{
	begin_time = begin->traits & HIT_AT ? begin->at : begin_time;
	end_time = end && end->traits & HIT_AT ? end->at : end_time;
	if (!time_fits(timeline, begin_time) || !time_fits(timeline, MAX(begin_time, end_time)) ||
	    !event_finish_span(timeline, ids, begin_time, end_time, end))
		return;
	timeline->event.self_ns = timeline->event.duration_ns;
	event_deliver_on(timeline, begin->traits & HIT_TRACK ? begin->track : TEXT(""));
}

/* The innermost of the thread's open spans that had begun by then, or NULL. */
static const struct span_ids *span_around(const struct thread *thread, uint64_t time)
{
	size_t low = 0, high = thread->spans.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (thread->spans.items[middle].time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &thread->spans.items[low - 1].ids : NULL;
}

/* A span that is over when it is told of. Several may have begun at one time. */
static void whole_deliver(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	struct held view = hit_view(hit);
	struct traceprobe_event *event = &timeline->event;
	struct span_ids ids;

	view.traits = hit->traits;
	view.at = hit->at;
	view.track = hit->track;
	timeline_ids_begin(timeline, thread, hit, id_mix(hit->time + ++timeline->whole_count),
			   hit->traits & HIT_CONTEXT ? NULL : span_around(thread, hit->at), &ids);
	ids.flags |= TRACEPROBE_EVENT_LINKED;
	thread->has_appeared = true;
	event_fill(event, TRACEPROBE_EVENT_ASYNC_SPAN, &thread->shown, &view);
	event->id = hit->kind == TRACEPROBE_KIND_SPAN ? ids.span_id : hit->id;
	event->end_thread = &thread->shown;
	/* It is its own end, and one hit. */
	event->hits = 0;
	hit->arg_count = 0;
	hit->at = hit->until;
	event_deliver_async(timeline, &view, &ids, 0, 0, hit);
}

static bool counter_fits(struct timeline *timeline, const struct traceprobe_arg *value)
{
	bool is_float =
		value->type == TRACEPROBE_TYPE_FLOAT || value->type == TRACEPROBE_TYPE_DOUBLE;
	bool fits =
		value->type <= TRACEPROBE_TYPE_DOUBLE && (!is_float || isfinite(value->value.d));

	timeline->summary.non_finite += !fits;
	return fits;
}

/* `holder` is a copy of the ids of the span that holds the point, and stays true. */
static void flow_follow(struct timeline *timeline, struct thread *thread, const struct hit *hit,
			struct span_ids *holder)
{
	struct open_span *span =
		thread->spans.count ? &thread->spans.items[thread->spans.count - 1] : NULL;
	struct flow_point point = {
		.key = { hit->id, hit_name_hash(hit), thread->shown.pid },
		.options = hit->traits & HIT_ANY_FLOW ? FLOW_ANY_NAME | FLOW_STEP_BEGINS : 0,
		.kind = timeline->event.kind,
		.time = hit->time,
		.holder = holder,
		.holder_time = span ? span->time : 0,
	};
	bool is_innermost = span && !span->ghosts && span->ids.span_id == holder->span_id;

	timeline->summary.has_late_links = true;
	timeline->event.id = flows_follow(&timeline->flows, &point);
	timeline->event.kind = point.kind;
	if (is_innermost)
		span->ids = *holder;
}

/* An event that has no duration. */
static void point_deliver(struct timeline *timeline, struct thread *thread, struct hit *hit,
			  enum traceprobe_event_kind kind)
{
	struct span_ids holder = *thread_innermost(thread);
	struct held view = hit_view(hit);
	struct traceprobe_event *event = event_fill(&timeline->event, kind, &thread->shown, &view);

	if ((hit->traits & HIT_AT && !time_fits(timeline, hit->at)) ||
	    (kind == TRACEPROBE_EVENT_COUNTER && !counter_fits(timeline, hit->args)))
		return;
	if (hit->traits & HIT_CONTEXT && hit->context.parent_id &&
	    hit->context.parent_id != holder.span_id) {
		timeline_apply_context(timeline, &hit->context, &holder);
		holder.span_id = holder.parent_id;
		event->flags |= TRACEPROBE_EVENT_LINKED;
	}
	thread->has_appeared = true;
	/* A late counter was still being written when the last was, so that time is as true. */
	if (hit->traits & HIT_AT)
		event->time_ns = hit->at;
	else if (kind == TRACEPROBE_EVENT_COUNTER)
		event->time_ns = timeline->last_counter_time =
			MAX(hit->time, timeline->last_counter_time);
	else
		event->time_ns = thread_tick(thread, hit->time);
	if (kind == TRACEPROBE_EVENT_ASYNC_INSTANT)
		event->id = hit->id;
	if (kind >= TRACEPROBE_EVENT_FLOW_BEGIN)
		flow_follow(timeline, thread, hit, &holder);
	span_ids_show_inside(&holder, event);
	event_deliver_on(timeline, hit->traits & HIT_TRACK ? hit->track : TEXT(""));
}

void timeline_any_hit(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	static const enum traceprobe_event_kind points[UINT8_MAX + 1] = {
		[TRACEPROBE_KIND_INSTANT] = TRACEPROBE_EVENT_INSTANT,
		[TRACEPROBE_KIND_COUNTER] = TRACEPROBE_EVENT_COUNTER,
		[TRACEPROBE_KIND_ASYNC_INSTANT] = TRACEPROBE_EVENT_ASYNC_INSTANT,
		[TRACEPROBE_KIND_FLOW_BEGIN] = TRACEPROBE_EVENT_FLOW_BEGIN,
		[TRACEPROBE_KIND_FLOW_STEP] = TRACEPROBE_EVENT_FLOW_STEP,
		[TRACEPROBE_KIND_FLOW_END] = TRACEPROBE_EVENT_FLOW_END,
	};
	bool is_on_stack = !(hit->traits & (HIT_ASYNC | HIT_TRACK_ID));
	bool begins = hit->kind == TRACEPROBE_KIND_SCOPE || hit->kind == TRACEPROBE_KIND_BEGIN;
	bool ends = hit->kind == TRACEPROBE_KIND_SCOPE_END || hit->kind == TRACEPROBE_KIND_END;

	if (!timeline->sink)
		return;
	if (hit->traits & (HIT_THREAD_NAME | HIT_PROCESS_NAME))
		thread_take_names(timeline, thread, hit);
	if (timeline->summary.min_duration_ns)
		spans_settle(timeline, thread);
	if (points[hit->kind])
		point_deliver(timeline, thread, hit, points[hit->kind]);
	else if (hit->traits & HIT_WHOLE && hit->traits & HIT_AT)
		whole_deliver(timeline, thread, hit);
	else if (begins && is_on_stack)
		span_begin(timeline, thread, hit);
	else if (ends && is_on_stack)
		span_end(timeline, thread, hit);
	else if (begins || hit->kind == TRACEPROBE_KIND_ASYNC_BEGIN)
		async_begin(timeline, thread, hit);
	else if (ends || hit->kind == TRACEPROBE_KIND_ASYNC_END)
		timeline->summary.unmatched_ends += !async_end(timeline, thread, hit);
	else
		timeline->summary.unknown_events++;
}

void timeline_late_begin(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	const struct category_time *category = &timeline->categories[hit->site->category_id];

	timeline->summary.events++;
	if (hit->traits & HIT_ASYNC)
		async_begin(timeline, thread, hit);
	else
		span_insert(timeline, thread, hit,
			    category->until == UINT64_MAX ? 0 : category->until);
}

static void threads_cut(struct timeline *timeline, uint32_t category, const struct known_site *site,
			uint64_t time)
{
	for (struct thread *thread = timeline->threads;
	     thread && timeline->categories[category].open_count; thread = thread->hh.next) {
		spans_cut_category(timeline, thread, category, site, time);
		/* BPF may still hold begins that belong around or inside these. */
		if (!timeline->summary.min_duration_ns)
			spans_settle(timeline, thread);
	}
}

void timeline_site_off(struct timeline *timeline, const struct known_site *site, uint64_t time)
{
	if (site->kind <= TRACEPROBE_KIND_END)
		threads_cut(timeline, site->category_id, site, time);
}

void timeline_switch(struct timeline *timeline, uint32_t category, bool on, uint64_t time)
{
	struct category_time *times = &timeline->categories[category];

	if (on) {
		times->since = time;
		times->until = UINT64_MAX;
		return;
	}
	times->until = time;
	threads_cut(timeline, category, NULL, time);
	if (times->open_count)
		asyncs_cut(timeline, category, -1, time);
}

void timeline_notice(struct timeline *timeline, struct thread *thread, uint64_t time,
		     enum traceprobe_notice notice, const struct traceprobe_arg *args,
		     uint32_t arg_count)
{
	struct traceprobe_event event;

	/* Any open span's end may be among the missing, so each is known only as far as the gap. */
	if (notice == TRACEPROBE_NOTICE_LOST || notice == TRACEPROBE_NOTICE_TAIL_MISSING ||
	    notice == TRACEPROBE_NOTICE_DAMAGED_BATCH)
		spans_cut_all(timeline, thread, 0);
	if (notice == TRACEPROBE_NOTICE_LOST || notice == TRACEPROBE_NOTICE_DAMAGED_BATCH)
		timeline_doubt(timeline, time);
	timeline->summary.uncertain_gaps += notice_is_gap(notice);
	event = notice_event(notice, &thread->shown, thread_tick(thread, time));
	event.args = args;
	event.arg_count = arg_count;
	if (timeline->on_notice)
		timeline->on_notice(timeline->notice_context, &event);
	event_deliver(timeline, &event);
}

void timeline_doubt(struct timeline *timeline, uint64_t time)
{
	timeline->doubtful_time = MAX(timeline->doubtful_time, time);
	timeline->flows.doubtful_id = timeline->flows.last_id;
}

void timeline_loss(struct timeline *timeline, struct thread *thread, uint64_t events, uint64_t time)
{
	struct traceprobe_arg arg = { TEXT("events"), TRACEPROBE_TYPE_UINT, .value.u = events };

	timeline_notice(timeline, thread, time, TRACEPROBE_NOTICE_LOST, &arg, 1);
}

void timeline_gap(struct timeline *timeline, struct thread *thread,
		  const struct record_stamp *record, uint64_t time)
{
	/* Nothing says when in the gap the state ended. */
	thread->state.site = NULL;
	timeline->lost_reported += record->lost;
	if (record->lost) {
		timeline_loss(timeline, thread, record->lost, time);
	} else {
		spans_cut_all(timeline, thread, 0);
		timeline_doubt(timeline, time);
	}
}
