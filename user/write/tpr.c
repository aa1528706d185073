#include "write/tpr.h"

#include "decode/capture.h"
#include "decode/packed.h"
#include "sites/shape.h"
#include "sites/site.h"
#include "support/cleanup.h"
#include "support/text.h"
#include "write/bytes.h"
#include "write/stream_sink.h"

enum site_state {
	SITE_UNSEEN,
	SITE_DEFINED,
	SITE_UNFIT
};

struct tpr_sink {
	struct stream_sink base;
	ARRAY(uint8_t) site_states;
	struct traceprobe_arg args[RECORD_MAX_VALUES];
};

/* `at` is the end of a record of that size. */
static char *put_padding(char *at, uint32_t size)
{
	return put_little_endian(at, 0, RECORD_PADDED(size) - size);
}

static char *put_record(char *at, const struct record *record)
{
	return put_padding(put_bytes(at, record, record->size), record->size);
}

static void append_record(struct stream *stream, const struct record *record)
{
	char *at = stream_reserve(stream, RECORD_PADDED(record->size));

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

/* Leaves out of the event what its site's record says. Returns the flags of its own record. */
static uint16_t lean_on_site(struct tpr_sink *tpr, struct traceprobe_event *event)
{
	if (!site_is_defined(tpr, event->site))
		event->site = NULL;
	if (!event->site || !(event->flags & TRACEPROBE_EVENT_REGULAR) ||
	    event->arg_count != event->site->arg_count)
		return 0;
	event->category = event->name = TEXT("");
	for (uint32_t i = 0; i < event->arg_count; i++)
		tpr->args[i] = (struct traceprobe_arg){ TEXT(""), event->args[i].type,
							event->args[i].value };
	event->args = tpr->args;
	return RECORD_EVENT_REGULAR;
}

static void take_event(struct sink *sink, const struct traceprobe_event *given)
{
	struct tpr_sink *tpr = (struct tpr_sink *)sink;
	struct stream *stream = &tpr->base.stream;
	struct traceprobe_event event = *given;
	struct record head = { .type = RECORD_EVENT, .flags = lean_on_site(tpr, &event) };
	size_t bound = sizeof(head) + packed_bound(&event);
	char *at;

	/* The events before it are still worth having. */
	if (bound > RECORD_MAX_SIZE && stream_flush(stream, NULL) == 0)
		stream->status = error_system(
			&stream->failure, E2BIG,
			"an event is larger than the %u MiB that %s can hold: write JSON",
			RECORD_MAX_SIZE >> 20, stream->destination->name);
	at = stream_reserve(stream, RECORD_PADDED(bound));
	if (!at)
		return;
	head.size = (uint32_t)(sizeof(head) + packed_write(&event, at + sizeof(head)));
	memcpy(at, &head, sizeof(head));
	stream_commit(stream, put_padding(at + head.size, head.size), event.hits);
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
	char header[sizeof(struct capture_header) + RECORD_PADDED(sizeof(session))];
	char *at = put_bytes(header, &CAPTURE_HEADER, sizeof(struct capture_header));

	if (!tpr)
		return NULL;
	tpr->base.sink.event = take_event;
	tpr->base.sink.close = close_sink;
	return stream_sink_begin(&tpr->base, header, put_record(at, &session.head));
}
