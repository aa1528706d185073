#include "decode/dispatch.h"

#include <sys/param.h>

#include "decode/context/context.h"
#include "support/text.h"

static bool hit_take(struct dispatch *dispatch, struct thread *thread,
		     const struct record_stamp *record, uint64_t time)
{
	const struct known_site *site = site_table_get(&dispatch->sites, record->id);
	struct hit *hit = &dispatch->hit;
	const uint8_t *after =
		site ? hit_read_direct(hit, site, record, dispatch->max_string) : NULL;

	if (!after)
		return false;
	hit->time = time;
	if (record->head.type == RECORD_LATE_HIT) {
		if (after + sizeof(hit->time) != (const uint8_t *)record + record->head.size)
			return false;
		memcpy(&hit->time, after, sizeof(hit->time));
		hit->time = MIN(hit->time, time);
	}
	if (!timeline_records(&dispatch->timeline, site, hit->time))
		return true;
	if (record->head.type == RECORD_LATE_HIT)
		timeline_late_begin(&dispatch->timeline, thread, hit);
	else
		timeline_hit(&dispatch->timeline, thread, hit);
	return true;
}

static bool switch_take(struct timeline *timeline, const struct record_stamp *record, uint64_t time)
{
	if (record->id >= RECORD_MAX_CATEGORIES)
		return false;
	time = MAX(time, timeline->summary.origin_ns);
	timeline_switch(timeline, record->id, record->head.flags, time);
	if (!record->head.flags)
		context_cut(timeline, record->id, time);
	return true;
}

static bool site_off_take(struct dispatch *dispatch, struct thread *thread,
			  const struct record_site_off *record, uint64_t time)
{
	const struct known_site *site = record->stamp.head.size < sizeof(*record)
						? NULL
						: site_table_get(&dispatch->sites, record->site);

	if (!site)
		return false;

	const struct traceprobe_arg args[] = {
		{ TEXT("category"), TRACEPROBE_TYPE_STRING, .value.text = site->category },
		{ TEXT("name"), TRACEPROBE_TYPE_STRING, .value.text = site->name },
		{ TEXT("percent"), TRACEPROBE_TYPE_UINT, .value.u = record->stamp.head.flags },
	};

	timeline_site_off(&dispatch->timeline, site, time);
	timeline_notice(&dispatch->timeline, thread, time, TRACEPROBE_NOTICE_SITE_OFF, args,
			COUNT_OF(args));
	return true;
}

static bool notice_take(struct dispatch *dispatch, struct thread *thread,
			const struct record_stamp *record, uint64_t time)
{
	static const enum traceprobe_notice notices[] = {
		[RECORD_NOTICE_CRASHED] = TRACEPROBE_NOTICE_CRASHED,
		[RECORD_NOTICE_TAIL_MISSING] = TRACEPROBE_NOTICE_TAIL_MISSING,
		[RECORD_NOTICE_ATTACHED_LATE] = TRACEPROBE_NOTICE_ATTACHED_LATE,
		[RECORD_NOTICE_DAMAGED_BATCH] = TRACEPROBE_NOTICE_DAMAGED_BATCH,
	};
	struct traceprobe_arg signal = { TEXT("signal"), TRACEPROBE_TYPE_UINT,
					 .value.u = record->head.flags };

	if (record->id == RECORD_NOTICE_SITE_OFF)
		return site_off_take(dispatch, thread, (const struct record_site_off *)record,
				     time);
	if (!record->id || record->id >= COUNT_OF(notices))
		return false;
	timeline_notice(&dispatch->timeline, thread, time, notices[record->id], &signal,
			record->id == RECORD_NOTICE_CRASHED);
	return true;
}

/* False if the record is malformed. */
static bool record_take(struct dispatch *dispatch, const struct record_stamp *record, uint64_t time)
{
	struct timeline *timeline = &dispatch->timeline;
	struct thread *thread;

	if (record->head.type == RECORD_CATEGORY)
		return switch_take(timeline, record, time);
	if (record_is_context(record->head.type))
		return context_take(timeline, &dispatch->sites, record, time);
	if (record->head.type == RECORD_THREAD_END && !record->tid) {
		process_end(timeline, record->pid, time);
		return true;
	}
	thread = thread_get(timeline, record->pid, record->tid);
	if (!thread) {
		timeline->lost_here += record->head.type <= RECORD_LATE_HIT;
		return true;
	}
	if (record_may_follow_gap(timeline, record))
		timeline_gap(timeline, thread, record, time - !!time);
	switch (record->head.type) {
	case RECORD_HIT:
	case RECORD_LATE_HIT:
		return hit_take(dispatch, thread, record, time);
	case RECORD_NAMES:
		if (record->head.size < sizeof(struct record_names))
			return false;
		thread_rename(timeline, thread, (const struct record_names *)record);
		return true;
	case RECORD_THREAD_END:
		thread_exit(timeline, thread, time);
		return true;
	case RECORD_NOTICE:
		return notice_take(dispatch, thread, record, time);
	default:
		return record->head.type == RECORD_LOST;
	}
}

static void records_take(struct dispatch *dispatch, const uint8_t *bytes, struct run *run,
			 uint64_t limit, uint64_t ceiling)
{
	do {
		const struct record_stamp *record = (const struct record_stamp *)(bytes + run->at);

		if (!record_take(dispatch, record, MIN(run->time, ceiling)))
			dispatch->is_corrupt = true;
		run->at += RECORD_PADDED(record->head.size);
		if (run->at == run->end)
			return;
		run->time = ((const struct record_stamp *)(bytes + run->at))->time;
	} while (run->time <= limit);
}

void dispatch_take(void *context, const uint8_t *bytes, struct run *run, uint64_t limit,
		   uint64_t ceiling)
{
	if (run->events)
		batch_take(context, bytes, run, limit, ceiling);
	else
		records_take(context, bytes, run, limit, ceiling);
}
