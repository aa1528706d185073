#include "write/tpr.h"

#include <string.h>

#include "decode/capture.h"
#include "decode/packed.h"
#include "sites/shape.h"
#include "sites/site.h"
#include "support/cleanup.h"
#include "write/stream_sink.h"

enum site_state {
	SITE_UNSEEN,
	SITE_DEFINED,
	SITE_UNFIT
};

struct tpr_sink {
	struct stream_sink base;
	ARRAY(uint8_t) site_states;
	uint64_t slot_revisions[UINT8_MAX + 1]; /* of the threads that have been written */
};

/* Each record has a block to itself, so that the file can be cut back to the end of any. */
#define BLOCK_BOUND(size) (sizeof(struct capture_block) + RECORD_PADDED(size))

static char *body_of(char *block)
{
	return block + sizeof(struct capture_block) + sizeof(struct record);
}

/* Completes a block whose record's body is in place. Returns its end. */
static char *block_finish(char *block, struct record head)
{
	char *record = memcpy(block + sizeof(struct capture_block), &head, sizeof(head));
	size_t size = RECORD_PADDED(head.size);
	struct capture_block frame;

	memset(record + head.size, 0, size - head.size);
	frame = capture_block(record, size);
	memcpy(block, &frame, sizeof(frame));
	return record + size;
}

static char *put_record(char *at, const struct record *record)
{
	memcpy(at + sizeof(struct capture_block), record, record->size);
	return block_finish(at, *record);
}

static void append_record(struct stream *stream, const struct record *record)
{
	char *at = stream_reserve(stream, BLOCK_BOUND(record->size));

	if (at)
		stream_commit(stream, put_record(at, record), 0);
}

/* Its size is fixed, so it needs no padding. */
static char *put_trailer(char *at, const struct trace_summary *summary, bool last)
{
	struct record_totals totals = {
		{ sizeof(totals), RECORD_TOTALS, 0 },
		summary->events,
		summary->lost,
		summary->unmatched_ends,
		summary->non_finite,
		summary->uncertain_gaps,
		summary->unknown_events,
	};
	struct record end = { sizeof(end), RECORD_END, 0 };

	(void)last;
	return put_record(put_record(at, &totals.head), &end);
}

static enum site_state site_define(struct tpr_sink *tpr, const struct traceprobe_site *shown)
{
	struct site_value values[RECORD_MAX_VALUES] = { { "",
							  { .type = TRACEPROBE_VALUE_POINTER } } };
	struct site site = {
		.category = shown->category,
		.name = shown->name,
		.file = shown->file,
		.values = values,
		.line = shown->line,
		.kind = shape_kind_code(shown->kind),
		.flags = strcmp(shown->lane, "buffered") ? 0 : TRACEPROBE_SITE_BUFFERED,
	};
	AUTO_FREE struct record_site *record = NULL;

	site.value_count = shape_has_id(site.kind);
	if (site.value_count + shown->arg_count > RECORD_MAX_VALUES)
		return SITE_UNFIT;
	for (size_t i = 0; i < shown->arg_count; i++)
		values[site.value_count++] =
			(struct site_value){ shown->arg_keys[i],
					     { .type = shape_type_code(shown->arg_types[i]) } };
	record = site_record(&site, shown->object);
	if (!record || !shape_is_valid(site.kind, site.flags, record->types, site.value_count))
		return SITE_UNFIT;
	record->id = shown->id;
	append_record(&tpr->base.stream, &record->head);
	return SITE_DEFINED;
}

static bool site_is_defined(struct tpr_sink *tpr, const struct traceprobe_site *site)
{
	if (!site || !site->id || site->id >= RECORD_MAX_SITES ||
	    !ARRAY_RESERVE(tpr->site_states, site->id + 1))
		return false;
	if (tpr->site_states.items[site->id] == SITE_UNSEEN)
		tpr->site_states.items[site->id] = site_define(tpr, site);
	return tpr->site_states.items[site->id] == SITE_DEFINED;
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct tpr_sink *tpr = (struct tpr_sink *)sink;
	struct stream *stream = &tpr->base.stream;
	bool omits_names = site_is_defined(tpr, event->site) && packed_can_omit_names(event);
	uint8_t slot = (uint8_t)event->thread->tid;
	struct record head = { sizeof(head), RECORD_THREAD, (uint16_t)(slot << RECORD_SLOT_SHIFT) };
	size_t bound = BLOCK_BOUND(sizeof(head) + packed_bound(event)) +
		       BLOCK_BOUND(sizeof(head) + packed_thread_bound(event->thread));
	char *at;

	/* The events before it are still worth having. */
	if (bound > RECORD_MAX_SIZE && stream_flush(stream, NULL) == 0)
		stream->status = error_system(
			&stream->failure, E2BIG,
			"an event is larger than the %u MiB that %s can hold: write JSON",
			RECORD_MAX_SIZE >> 20, stream->destination->name);
	at = stream_reserve(stream, bound);
	if (!at)
		return;
	if (TAKE(tpr->slot_revisions[slot], event->thread->revision) != event->thread->revision) {
		head.size += (uint32_t)packed_thread_write(event->thread, body_of(at));
		at = block_finish(at, head);
	}
	head.type = RECORD_EVENT;
	head.flags |= RECORD_EVENT_SLOTTED | (omits_names ? RECORD_EVENT_REGULAR : 0);
	head.size = (uint32_t)(sizeof(head) + packed_write(event, omits_names, body_of(at)));
	stream_commit(stream, block_finish(at, head), event->hits);
}

static int close_sink(struct sink *sink, struct traceprobe_error *error)
{
	free(((struct tpr_sink *)sink)->site_states.items);
	return stream_sink_close(sink, error);
}

struct sink *tpr_sink_open(struct destination *destination, const struct trace_summary *summary,
			   struct traceprobe_error *error)
{
	struct tpr_sink *tpr =
		stream_sink_open(sizeof(*tpr), destination, summary, put_trailer, error);
	struct record_session session = capture_session(summary);
	struct capture_start start = capture_start(&session);

	if (!tpr)
		return NULL;
	tpr->base.sink.event = take_event;
	tpr->base.sink.close = close_sink;
	return stream_sink_begin(&tpr->base, (const char *)&start, (const char *)(&start + 1));
}
