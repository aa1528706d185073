/* Cuts the stream into records, and acts on those that take effect where they stand. */
#include "decode/decoder.h"

#include <sys/param.h>

#include "decode/context/context.h"
#include "decode/dispatch.h"
#include "decode/packed.h"
#include "decode/relink.h"
#include "decode/sampling.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/text.h"

/* Values are loaded as whole words, which may reach this far past the last byte. */
#define READ_MARGIN 8
#define SMALLEST_REORDER (1U << 20)
#define COUNTING_REORDER (4U << 20)
#define LARGEST_REORDER (UINT64_C(3) << 30)
#define HORIZON_NS (60 * NS_PER_S)

struct thread_slot {
	struct traceprobe_thread thread;
	void *bytes; /* that it points into */
};

struct decoder {
	struct dispatch dispatch;
	struct reorder reorder;
	struct unpacked unpacked;
	struct thread_slot slots[UINT8_MAX + 1];
	/* With sampling, events go through `relink` and then these on their way to the sink. */
	struct sampling *sampling;
	struct sink *relink;
	size_t parsed;	 /* in the reorder buffer's bytes */
	size_t unsorted; /* the size of the stamped records since the last release */
	uint64_t position;
	uint64_t reorder_size; /* 0 until the SESSION record */
	uint64_t lost_in_rings;
	bool saw_end;
};

struct decoder *decoder_new(void)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder && (decoder->dispatch.timeline.categories =
				calloc(RECORD_MAX_CATEGORIES, sizeof(struct category_time))))
		return decoder;
	free(decoder);
	return NULL;
}

void decoder_on_notice(struct decoder *decoder, traceprobe_event_fn *function, void *context)
{
	decoder->dispatch.timeline.on_notice = function;
	decoder->dispatch.timeline.notice_context = context;
}

const struct trace_summary *decoder_summary(const struct decoder *decoder)
{
	return &decoder->dispatch.timeline.summary;
}

uint64_t decoder_progress(const struct decoder *decoder)
{
	return decoder->reorder.clock.time;
}

uint64_t decoder_position(const struct decoder *decoder)
{
	return decoder->position;
}

bool decoder_saw_end(const struct decoder *decoder)
{
	return decoder->saw_end;
}

void *decoder_space(struct decoder *decoder, size_t size)
{
	struct reorder *reorder = &decoder->reorder;
	size_t wanted = reorder->bytes.count + size + READ_MARGIN;

	/* A large buffer grows by remapping, so small steps cost little. */
	if (wanted > reorder->bytes.capacity) {
		uint8_t *bytes = realloc(reorder->bytes.items, wanted + wanted / 16);

		if (!bytes)
			return NULL;
		reorder->bytes.items = bytes;
		reorder->bytes.capacity = wanted + wanted / 16;
	}
	return reorder->bytes.items + reorder->bytes.count;
}

static void sink_set(struct decoder *decoder, struct sink *sink)
{
	if (decoder->sampling)
		decoder->sampling->next = sink;
	decoder->dispatch.timeline.sink = sink && decoder->relink ? decoder->relink : sink;
}

static void release(struct decoder *decoder, const struct record_clock *clock)
{
	struct dispatch *dispatch = &decoder->dispatch;
	const struct trace_summary *summary = &dispatch->timeline.summary;

	dispatch->timeline.keeps_all = dispatch->timeline.sink && !summary->min_duration_ns;
	/* The thread that lost them may say so only after another has ended what they began. */
	if (clock && clock->lost > decoder->lost_in_rings)
		timeline_doubt(&dispatch->timeline, clock->time);
	if (clock && clock->head.flags & RECORD_CLOCK_INCOMPLETE)
		dispatch->timeline.summary.uncertain_gaps++;
	dispatch->last_clock = decoder_progress(decoder);
	dispatch->horizon = clock	       ? clock->time + HORIZON_NS
			    : decoder->saw_end ? dispatch->last_clock + HORIZON_NS
					       : UINT64_MAX;
	reorder_release(&decoder->reorder, clock, dispatch_take, dispatch);
	decoder->unsorted = 0;
	if (clock)
		decoder->lost_in_rings = MAX(decoder->lost_in_rings, clock->lost);
	dispatch->timeline.summary.lost =
		MAX(decoder->lost_in_rings, dispatch->timeline.lost_reported) +
		dispatch->timeline.lost_here;
}

/* A stuck writer has held up one ring for a whole reorder buffer, so records may now come out of
 * order. */
static void overflow(struct decoder *decoder)
{
	struct timeline *timeline = &decoder->dispatch.timeline;

	timeline->summary.uncertain_gaps++;
	for (struct thread *thread = timeline->threads; thread; thread = thread->hh.next)
		spans_cut_all(timeline, thread, 0);
	release(decoder, NULL);
}

static int session_take(struct decoder *decoder, const struct record_session *session)
{
	struct trace_summary *summary = &decoder->dispatch.timeline.summary;

	if (session->head.size < sizeof(*session) || decoder->reorder_size ||
	    session->origin_ns > INT64_MAX / 2)
		return -EBADMSG;
	summary->origin_ns = decoder->dispatch.timeline.last_counter_time = session->origin_ns;
	decoder->reorder.origin_ns = session->origin_ns;
	summary->origin_wall_ns = session->origin_wall_ns;
	summary->min_duration_ns = session->min_duration_ns;
	summary->sample = session->sample;
	memcpy(summary->host, session->host, sizeof(summary->host) - 1);
	memcpy(summary->boot_id, session->boot_id, sizeof(summary->boot_id) - 1);
	decoder->dispatch.max_string = session->max_string;
	decoder->reorder_size = MIN(MAX(session->window, SMALLEST_REORDER), LARGEST_REORDER);
	/* A stream with no reorder buffer is of EVENTs, which have been sampled already. */
	if (session->sample <= 1 || !session->window)
		return 0;
	decoder->sampling = sampling_new(session->sample);
	if (!decoder->sampling ||
	    !(decoder->relink = relink_open(&decoder->sampling->sink, summary)))
		return -ENOMEM;
	sink_set(decoder, decoder->dispatch.timeline.sink);
	return 0;
}

static bool site_links_late(const struct known_site *site)
{
	if (site->kind == TRACEPROBE_KIND_FLOW_STEP || site->kind == TRACEPROBE_KIND_FLOW_END)
		return true;
	for (size_t i = 0; site->kind == TRACEPROBE_KIND_END && i < site->value_count; i++)
		if (text_begins(site->keys[i], TEXT("traceparent")))
			return true;
	return false;
}

static int site_take(struct decoder *decoder, const struct record_site *record)
{
	struct sink *sink = decoder->dispatch.timeline.sink;
	int result = site_table_add(&decoder->dispatch.sites, record);
	struct known_site *site;
	uint64_t watched_from;
	bool is_named;

	if (result < 0)
		return result;
	site = site_table_get(&decoder->dispatch.sites, record->id);
	decoder->dispatch.timeline.summary.has_late_links |= site_links_late(site);
	if (!sink || !sink->bundle)
		return 0;
	is_named = !(site->flags & (TRACEPROBE_SITE_DYNAMIC_NAME | RECORD_SITE_INLINE));
	watched_from = sink->site_meet(sink, is_named ? &site->name : NULL);
	if (record->pool && site->is_plain && !(site->traits & (HIT_LINKS | HIT_ASYNC)) &&
	    (site->kind == TRACEPROBE_KIND_SCOPE || site->kind == TRACEPROBE_KIND_INSTANT)) {
		site->bundled_below = watched_from;
		decoder->reorder.finds_alone = true;
	}
	return 0;
}

static bool totals_take(struct decoder *decoder, const struct record_totals *totals)
{
	struct trace_summary *summary = &decoder->dispatch.timeline.summary;

	if (totals->head.size < sizeof(*totals))
		return false;
	summary->events = totals->events;
	summary->lost = decoder->lost_in_rings = totals->lost;
	summary->unmatched_ends = totals->unmatched_ends;
	summary->non_finite = totals->non_finite;
	summary->uncertain_gaps = totals->uncertain_gaps;
	summary->unknown_events = totals->unknown_events;
	return true;
}

static int thread_take(struct decoder *decoder, const struct record *record)
{
	struct thread_slot *slot = &decoder->slots[record->flags >> RECORD_SLOT_SHIFT];
	size_t size = record->size - sizeof(*record);

	free(slot->bytes);
	slot->bytes = malloc(size + 1);
	if (!slot->bytes)
		return -ENOMEM;
	return packed_thread_read(memcpy(slot->bytes, record + 1, size), size, &slot->thread)
		       ? 0
		       : -EBADMSG;
}

static bool event_take(struct decoder *decoder, const struct record *record)
{
	const struct thread_slot *slot = &decoder->slots[record->flags >> RECORD_SLOT_SHIFT];
	bool is_slotted = record->flags & RECORD_EVENT_SLOTTED;
	struct timeline *timeline = &decoder->dispatch.timeline;
	struct unpacked *unpacked = &decoder->unpacked;
	const struct known_site *site;

	if ((is_slotted && !slot->bytes) ||
	    !packed_read(record + 1, record->size - sizeof(*record),
			 is_slotted ? &slot->thread : NULL, unpacked) ||
	    unpacked->event.time_ns < timeline->summary.origin_ns)
		return false;
	site = site_table_get(&decoder->dispatch.sites, unpacked->site_id);
	if (!packed_set_site(unpacked, site ? &site->shown : NULL,
			     record->flags & RECORD_EVENT_REGULAR))
		return false;
	timeline->summary.has_late_links |= unpacked->event.kind == TRACEPROBE_EVENT_FLOW_BEGIN;
	timeline->summary.events += unpacked->event.hits;
	event_deliver(timeline, &unpacked->event);
	return true;
}

/* Counting need not wait for a CLOCK: a switch is always in the stream before what it decides. */
static size_t unsorted_limit(const struct decoder *decoder)
{
	return MIN(decoder->reorder_size,
		   decoder->dispatch.timeline.sink ? SIZE_MAX : COUNTING_REORDER);
}

static int stamped_take(struct decoder *decoder, const struct record *record)
{
	const struct record_batch *batch = (const struct record_batch *)record;

	if (record->size < sizeof(struct record_stamp) ||
	    (record->type == RECORD_BATCH &&
	     (record->size <= sizeof(*batch) || !batch->events || batch->events > UINT16_MAX)))
		return -EBADMSG;
	if (!reorder_add(&decoder->reorder, decoder->parsed))
		return -ENOMEM;
	decoder->unsorted += RECORD_PADDED(record->size);
	if (record->type == RECORD_CATEGORY)
		decoder->dispatch.last_switch =
			MAX(decoder->dispatch.last_switch, batch->stamp.time);
	if (decoder->unsorted > decoder->reorder_size)
		overflow(decoder);
	else if (decoder->unsorted > unsorted_limit(decoder))
		release(decoder, NULL);
	return 0;
}

static int record_take(struct decoder *decoder, const struct record *record)
{
	if (record->type == RECORD_SESSION)
		return session_take(decoder, (const struct record_session *)record);
	if (!decoder->reorder_size || decoder->saw_end)
		return -EBADMSG;
	if (record->type >= RECORD_FIRST_STAMPED)
		return stamped_take(decoder, record);
	switch (record->type) {
	case RECORD_SITE:
		return site_take(decoder, (const struct record_site *)record);
	case RECORD_CLOCK:
		if (record->size < sizeof(struct record_clock))
			return -EBADMSG;
		release(decoder, (const struct record_clock *)record);
		return 0;
	case RECORD_LABELS:
		return process_label(&decoder->dispatch.timeline, record) ? 0 : -EBADMSG;
	case RECORD_THREAD:
		return thread_take(decoder, record);
	case RECORD_EVENT:
		return event_take(decoder, record) ? 0 : -EBADMSG;
	case RECORD_TOTALS:
		return totals_take(decoder, (const struct record_totals *)record) ? 0 : -EBADMSG;
	case RECORD_END:
		decoder->saw_end = true;
		return 0;
	default:
		return -EBADMSG;
	}
}

static void hits_take(struct decoder *decoder)
{
	size_t room = unsorted_limit(decoder) - MIN(unsorted_limit(decoder), decoder->unsorted);
	size_t size = reorder_extend(&decoder->reorder, decoder->parsed,
				     MIN(room, decoder->reorder.bytes.count - decoder->parsed));

	decoder->parsed += size;
	decoder->position += size;
	decoder->unsorted += size;
}

/* Frees the space of what has been released, if that is the greater part. */
static void compact(struct decoder *decoder)
{
	struct reorder *reorder = &decoder->reorder;
	size_t unparsed = reorder->bytes.count - decoder->parsed, kept;

	if (decoder->unsorted > decoder->parsed / 2)
		return;
	kept = reorder_compact(reorder);
	memmove(reorder->bytes.items + kept, reorder->bytes.items + decoder->parsed, unparsed);
	decoder->parsed = kept;
	reorder->bytes.count = kept + unparsed;
}

int decoder_decode(struct decoder *decoder, size_t size, struct sink *sink,
		   struct traceprobe_error *error)
{
	struct reorder *reorder = &decoder->reorder;

	sink_set(decoder, sink);
	reorder->bytes.count += size;
	memset(reorder->bytes.items + reorder->bytes.count, 0, READ_MARGIN);
	while (reorder->bytes.count - decoder->parsed >= sizeof(struct record)) {
		const struct record *record =
			(const struct record *)(reorder->bytes.items + decoder->parsed);
		size_t padded = RECORD_PADDED(record->size);
		int result = -EBADMSG;

		if (record->size >= sizeof(*record) && record->size <= RECORD_MAX_SIZE) {
			if (padded > reorder->bytes.count - decoder->parsed)
				break;
			result = record_take(decoder, record);
		}
		if (result == -ENOMEM)
			return error_no_memory(error);
		if (result < 0 || decoder->dispatch.is_corrupt)
			return error_system(error, EBADMSG, "a record is malformed");
		decoder->parsed += padded;
		decoder->position += padded;
		hits_take(decoder);
	}
	compact(decoder);
	return sink && decoder->relink ? decoder->relink->flush(decoder->relink, error) : 0;
}

/* The events of a batch that is cut short are whole up to the cut. */
static void cut_batch_add(struct decoder *decoder)
{
	struct reorder *reorder = &decoder->reorder;
	struct record_batch *batch =
		(struct record_batch *)(reorder->bytes.items + decoder->parsed);
	size_t size = reorder->bytes.count - decoder->parsed;

	if (size <= sizeof(*batch) || batch->stamp.head.type != RECORD_BATCH ||
	    !decoder->reorder_size)
		return;
	batch->stamp.head.size = (uint32_t)MIN(size, batch->stamp.head.size);
	stamped_take(decoder, &batch->stamp.head);
	reorder->bytes.count = decoder->parsed;
}

static void timeline_close(struct timeline *timeline, uint64_t time)
{
	while (timeline->threads)
		thread_end(timeline, timeline->threads, time);
	asyncs_cut(timeline, -1, -1, time);
	context_cut(timeline, -1, time);
}

void decoder_finish(struct decoder *decoder, struct sink *sink)
{
	sink_set(decoder, sink);
	decoder->dispatch.timeline.is_at_cut = !decoder->saw_end;
	if (decoder->reorder.bytes.items)
		cut_batch_add(decoder);
	release(decoder, NULL);
	timeline_close(&decoder->dispatch.timeline, decoder_progress(decoder));
	if (sink && decoder->relink)
		relink_drain(decoder->relink);
}

void decoder_count_cut(struct decoder *decoder, uint64_t due)
{
	struct trace_summary *summary = &decoder->dispatch.timeline.summary;

	summary->uncertain_gaps++;
	summary->lost = MAX(summary->lost, due - MIN(due, summary->events));
}

void decoder_peek(struct decoder *decoder, struct sink *sink)
{
	struct timeline *timeline = &decoder->dispatch.timeline;

	sink_set(decoder, sink);
	if (decoder->sampling)
		timeline->sink = &decoder->sampling->sink;
	for (const struct thread *thread = timeline->threads; thread; thread = thread->hh.next) {
		spans_peek(timeline, thread, decoder_progress(decoder));
		state_peek(timeline, thread, decoder_progress(decoder));
	}
	asyncs_peek(timeline, decoder_progress(decoder));
	context_peek(timeline, decoder_progress(decoder));
}

void decoder_free(struct decoder *decoder)
{
	struct timeline *timeline;

	if (!decoder)
		return;
	timeline = &decoder->dispatch.timeline;
	sink_set(decoder, NULL);
	timeline_close(timeline, 0);
	asyncs_free(timeline);
	context_free(timeline);
	flows_free(&timeline->flows);
	intern_clear(&timeline->labels);
	intern_clear(&timeline->labels_by_pid);
	relink_free(decoder->relink);
	free(decoder->sampling);
	for (size_t i = 0; i < COUNT_OF(decoder->slots); i++)
		free(decoder->slots[i].bytes);
	free(timeline->categories);
	site_table_free(&decoder->dispatch.sites);
	reorder_free(&decoder->reorder);
	free(decoder);
}
