/* Sends each hit where it belongs, and makes the events that need no pairing. */
#include "decode/timeline.h"

#include <math.h>
#include <sys/param.h>

#include "decode/notice.h"
#include "support/text.h"

/* A key in both the begin and the end has the end's value, unless the ends are shown apart. */
void event_merge_args(struct timeline *timeline, const struct hit *end)
{
	struct traceprobe_event *event = &timeline->event;
	bool apart = event->kind == TRACEPROBE_EVENT_ASYNC_SPAN;
	uint32_t count = 0;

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

static void counter_deliver(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	const struct traceprobe_arg *value = &hit->args[0];
	bool is_float =
		value->type == TRACEPROBE_TYPE_FLOAT || value->type == TRACEPROBE_TYPE_DOUBLE;

	if (value->type > TRACEPROBE_TYPE_DOUBLE || (is_float && !isfinite(value->value.d))) {
		timeline->summary.non_finite++;
		return;
	}
	/* A late one was still being written when the last was, so this time is as true. */
	hit->time = timeline->last_counter_time = MAX(hit->time, timeline->last_counter_time);
	thread->has_appeared = true;
	point_deliver(timeline, TRACEPROBE_EVENT_COUNTER, thread, hit, 0);
}

static void flow_deliver(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	uint64_t id = flow_follow(timeline, thread, hit);

	point_deliver(timeline,
		      id ? TRACEPROBE_EVENT_FLOW_BEGIN + hit->kind - TRACEPROBE_KIND_FLOW_BEGIN
			 : TRACEPROBE_EVENT_INSTANT,
		      thread, hit, id);
}

/* An event that tells of the past. What began before the trace did is left out, like a lone end. */
static void timed_deliver(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	struct held view = hit_view(hit);

	if (hit->time < timeline->summary.origin_ns || hit->time > INT64_MAX / 2 ||
	    hit->duration > INT64_MAX / 2) {
		timeline->summary.unmatched_ends++;
		return;
	}
	thread->has_appeared = true;
	if (hit->kind != TRACEPROBE_KIND_ASYNC_BEGIN) {
		point_deliver(timeline, TRACEPROBE_EVENT_INSTANT, thread, hit, 0);
	} else if (hit->duration >= timeline->summary.min_duration_ns) {
		struct traceprobe_event *event = event_fill(
			&timeline->event, TRACEPROBE_EVENT_ASYNC_SPAN, &thread->shown, &view);

		event->id = hit->id;
		event->time_ns = hit->time;
		event->duration_ns = MAX(hit->duration, 1);
		event->end_thread = &thread->shown;
		event_deliver(timeline, event);
	}
}

static void unpaired_hit(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	size_t depth = thread->spans.count;

	if (timeline->summary.sample > 1 && depth && thread->spans.items[depth - 1].is_dropped &&
	    !hit->is_sampled)
		return;
	if (hit->kind == TRACEPROBE_KIND_COUNTER) {
		counter_deliver(timeline, thread, hit);
		return;
	}
	hit->time = thread_tick(thread, hit->time);
	if (hit->kind == TRACEPROBE_KIND_INSTANT)
		point_deliver(timeline, TRACEPROBE_EVENT_INSTANT, thread, hit, 0);
	else
		flow_deliver(timeline, thread, hit);
}

void timeline_any_hit(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	if (!timeline->sink)
		return;
	if (hit->is_timed) {
		timed_deliver(timeline, thread, hit);
		return;
	}
	if (timeline->summary.min_duration_ns)
		spans_settle(timeline, thread);
	switch (hit->kind) {
	case TRACEPROBE_KIND_SCOPE:
	case TRACEPROBE_KIND_BEGIN:
		span_begin(timeline, thread, hit);
		break;
	case TRACEPROBE_KIND_SCOPE_END:
	case TRACEPROBE_KIND_END:
		span_end(timeline, thread, hit);
		break;
	case TRACEPROBE_KIND_ASYNC_BEGIN:
		async_begin(timeline, thread, hit);
		break;
	case TRACEPROBE_KIND_ASYNC_END:
		async_end(timeline, thread, hit);
		break;
	case TRACEPROBE_KIND_ASYNC_INSTANT:
		hit->time = thread_tick(thread, hit->time);
		point_deliver(timeline, TRACEPROBE_EVENT_ASYNC_INSTANT, thread, hit, hit->id);
		break;
	case TRACEPROBE_KIND_INSTANT:
	case TRACEPROBE_KIND_COUNTER:
	case TRACEPROBE_KIND_FLOW_BEGIN:
	case TRACEPROBE_KIND_FLOW_STEP:
	case TRACEPROBE_KIND_FLOW_END:
		unpaired_hit(timeline, thread, hit);
		break;
	default:
		timeline->summary.unknown_events++;
	}
}

void timeline_late_begin(struct timeline *timeline, struct thread *thread, struct hit *hit)
{
	const struct category_time *category = &timeline->categories[hit->site->category_id];

	timeline->summary.events++;
	span_insert(timeline, thread, hit, category->until == UINT64_MAX ? 0 : category->until);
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
	for (struct thread *thread = timeline->threads; thread && times->open_count;
	     thread = thread->hh.next) {
		spans_cut_category(timeline, thread, category, time);
		/* BPF may still hold begins that belong around or inside these. */
		if (!timeline->summary.min_duration_ns)
			spans_settle(timeline, thread);
	}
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
	timeline->doubtful_flow = timeline->flow_ids;
}

void timeline_loss(struct timeline *timeline, struct thread *thread, uint64_t events, uint64_t time)
{
	struct traceprobe_arg arg = { TEXT("events"), TRACEPROBE_TYPE_UINT, .value.u = events };

	timeline_notice(timeline, thread, time, TRACEPROBE_NOTICE_LOST, &arg, 1);
}
