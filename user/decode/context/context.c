#include "decode/context/context.h"

#include "decode/context/fields.h"
#include "decode/context/kinds.h"

static bool call_take(struct timeline *timeline, struct thread *thread,
		      const struct known_site *site, const struct record_stamp *record,
		      uint64_t time)
{
	struct field_args args;
	struct hit hit;
	const uint8_t *fields = hit_read_direct(&hit, site, record, 0);

	if (!fields || hit.arg_count + RECORD_KEYS > HIT_MAX_ARGS ||
	    site->flags & ~(RECORD_SITE_EXCLUSIVE | RECORD_SITE_RESULT) ||
	    site->kind == TRACEPROBE_KIND_COUNTER)
		return false;
	hit.args = memmove(hit.own_args, hit.args, hit.arg_count * sizeof(hit.args[0]));
	field_args_begin(&args, hit.args, hit.arg_count);
	if (!fields_read(&args, fields, (const uint8_t *)record + record->head.size))
		return false;
	hit.arg_count = args.count;
	hit.is_regular = false;
	hit.time = time;
	timeline_hit(timeline, thread, &hit);
	return true;
}

/* These come in their thread's order, and tell of its losses. */
static bool thread_record_take(struct timeline *timeline, const struct known_site *site,
			       const struct record_stamp *record, uint64_t time)
{
	struct thread *thread = thread_get(timeline, record->pid, record->tid);

	if (!thread) {
		timeline->lost_here++;
		return true;
	}
	if (record_may_follow_gap(timeline, record))
		timeline_gap(timeline, thread, record, time - !!time);
	if (!timeline_records(timeline, site, time))
		return true;
	if (record->head.type == RECORD_CALL)
		return call_take(timeline, thread, site, record, time);
	return record->head.size >= sizeof(struct record_state) &&
	       state_take(timeline, thread, site, (const void *)record, time);
}

bool context_take(struct timeline *timeline, const struct site_table *sites,
		  const struct record_stamp *record, uint64_t time)
{
	const struct known_site *site = site_table_get(sites, record->id);
	size_t size = site ? record->head.size : 0;
	const void *whole = record;

	switch (record->head.type) {
	case RECORD_FRAME:
		return frame_take(&timeline->context, record);
	case RECORD_STATE:
	case RECORD_CALL:
		return site && thread_record_take(timeline, site, record, time);
	case RECORD_SAMPLE:
		return size >= sizeof(struct record_sample) &&
		       sample_take(timeline, site, whole, time);
	case RECORD_STACK:
		return size >= sizeof(struct record_stack) &&
		       stack_take(timeline, site, whole, time);
	case RECORD_WAIT:
		return size >= sizeof(struct record_wait) && wait_take(timeline, site, whole, time);
	case RECORD_PROGRAM:
		return size >= sizeof(struct record_program) &&
		       program_take(timeline, site, whole, time);
	default:
		return false;
	}
}

void context_cut(struct timeline *timeline, int64_t category, uint64_t time)
{
	if (category == timeline->context.state_category)
		states_cut(timeline, time);
	programs_cut(timeline, category, time);
}

void context_free(struct timeline *timeline)
{
	programs_cut(timeline, -1, 0);
	frames_free(&timeline->context);
}
