#include "write/json.h"

#include "write/bytes.h"
#include "write/content.h"
#include "write/json_event.h"
#include "write/json_value.h"
#include "write/stream_sink.h"

struct json_sink {
	struct stream_sink base;
	struct json_encoder encoder;
	struct arrows arrows;
};

static char *put_trailer(char *at, const struct trace_summary *summary)
{
	return PUT(json_put_summary(PUT(at, "\n],\"metadata\":{\"traceprobe\":"), summary, true),
		   "}}\n");
}

static char *put_padded_trailer(char *at, const struct trace_summary *summary, bool last)
{
	return stream_pad(at, put_trailer(at, summary), last);
}

/* NDJSON is read as it grows, so its summary is a line at each end that is never rewritten. */
static char *put_summary_line(char *at, const struct trace_summary *summary, bool last)
{
	at = PUT(at, "{\"ph\":\"M\",\"name\":");
	at = last ? PUT(at, "\"trace_end\"") : PUT(at, "\"trace_start\"");
	return PUT(json_put_summary(PUT(at, ",\"pid\":0,\"tid\":0,\"args\":"), summary, last),
		   "}\n");
}

static char *put_last_line(char *at, const struct trace_summary *summary, bool last)
{
	return last ? put_summary_line(at, summary, true) : at;
}

static void draw_arrow(void *context, const struct arrow *arrow)
{
	struct json_sink *json = context;
	char *at = stream_reserve(&json->base.stream, ARROW_BOUND);

	if (at)
		stream_commit(&json->base.stream, json_put_arrow(&json->encoder, at, arrow), 0);
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct json_sink *json = (struct json_sink *)sink;
	char *at =
		event->kind == TRACEPROBE_EVENT_WAIT
			? stream_sink_reserve(&json->base, &event, DETAIL_WAKER | DETAIL_STACKS, 0)
			: stream_reserve(&json->base.stream, content_bound(event));

	if (!at)
		return;
	stream_sink_commit(&json->base, json_put_event(&json->encoder, at, event), event->hits);
	if (event->flags & TRACEPROBE_EVENT_LINKED && event->span_id)
		arrows_find(&json->arrows, event, draw_arrow, json);
}

static int close_sink(struct sink *sink, struct traceprobe_error *error)
{
	thread_names_clear(&((struct json_sink *)sink)->encoder.named);
	arrows_free(&((struct json_sink *)sink)->arrows);
	return stream_sink_close(sink, error);
}

static struct sink *open_sink(struct destination *destination, const struct trace_summary *summary,
			      bool as_lines, struct traceprobe_error *error)
{
	struct json_sink *json =
		stream_sink_open(sizeof(*json), destination, summary,
				 as_lines ? put_last_line : put_padded_trailer, error);
	char header[STREAM_TRAILER_BOUND];

	if (!json)
		return NULL;
	json->base.sink.event = take_event;
	json->base.sink.close = close_sink;
	json->encoder.origin_ns = summary->origin_ns;
	json->encoder.as_lines = as_lines;
	return stream_sink_begin(
		&json->base, header,
		as_lines ? put_summary_line(header, summary, false)
			 : PUT(header, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["));
}

struct sink *json_sink_open(struct destination *destination, const struct trace_summary *summary,
			    struct traceprobe_error *error)
{
	return open_sink(destination, summary, false, error);
}

struct sink *ndjson_sink_open(struct destination *destination, const struct trace_summary *summary,
			      struct traceprobe_error *error)
{
	return open_sink(destination, summary, true, error);
}
