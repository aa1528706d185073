#include "write/perfetto.h"

#include "write/content.h"
#include "write/json_value.h"
#include "write/perfetto_event.h"
#include "write/stream_sink.h"

struct perfetto_sink {
	struct stream_sink base;
	struct perfetto_encoder encoder;
	struct arrows arrows;
};

/* The summary, as a row of Perfetto's `metadata` table. */
static char *put_trailer(char *at, const struct trace_summary *summary, bool last)
{
	char *packet = protobuf_open(at, TRACE_PACKET);
	char *bundle = protobuf_open(packet, PACKET_CHROME_EVENTS);
	char *row = protobuf_open(bundle, CHROME_METADATA);
	char *text = protobuf_open(protobuf_string(row, METADATA_NAME, TEXT("traceprobe")),
				   METADATA_STRING);

	at = protobuf_close(text, stream_pad(text, json_put_summary(text, summary, true), last));
	return protobuf_close(packet, protobuf_close(bundle, protobuf_close(row, at)));
}

static void draw_arrow(void *context, const struct arrow *arrow)
{
	struct perfetto_sink *perfetto = context;
	char *at = stream_reserve(&perfetto->base.stream, ARROW_BOUND);

	if (at)
		stream_commit(&perfetto->base.stream,
			      perfetto_put_arrow(&perfetto->encoder, at, arrow), 0);
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct perfetto_sink *perfetto = (struct perfetto_sink *)sink;
	unsigned details = event->kind == TRACEPROBE_EVENT_WAIT
				   ? DETAIL_CPU | DETAIL_WAKER | DETAIL_STACKS
			   : event->span_id ? DETAIL_IDS
					    : 0;
	char *at = stream_sink_reserve(&perfetto->base, &event, details, PERFETTO_EXTRA_BOUND);

	if (!at)
		return;
	stream_sink_commit(&perfetto->base, perfetto_put_event(&perfetto->encoder, at, event),
			   event->hits);
	if (event->flags & TRACEPROBE_EVENT_LINKED && event->span_id)
		arrows_find(&perfetto->arrows, event, draw_arrow, perfetto);
}

static int close_sink(struct sink *sink, struct traceprobe_error *error)
{
	struct perfetto_sink *perfetto = (struct perfetto_sink *)sink;

	for (size_t i = 0; i < PERFETTO_RUN_SLOTS; i++) {
		char bytes[PERFETTO_SWITCH_BOUND];
		char *end = perfetto_end_run(&perfetto->encoder.runs[i], bytes);

		if (end > bytes)
			stream_append(&perfetto->base.stream, bytes, (size_t)(end - bytes));
	}
	arrows_free(&perfetto->arrows);
	perfetto_release(&perfetto->encoder);
	return stream_sink_close(sink, error);
}

struct sink *perfetto_sink_open(struct destination *destination,
				const struct trace_summary *summary, struct traceprobe_error *error)
{
	struct perfetto_sink *perfetto =
		stream_sink_open(sizeof(*perfetto), destination, summary, put_trailer, error);
	char header[128];

	if (!perfetto)
		return NULL;
	perfetto->base.sink.event = take_event;
	perfetto->base.sink.close = close_sink;
	perfetto->encoder.origin_ns = summary->origin_ns;
	return stream_sink_begin(
		&perfetto->base, header,
		sequence_put_trace_clocks(header, summary->origin_ns, summary->origin_wall_ns));
}
