#include "write/json.h"

#include "support/error.h"
#include "write/bytes.h"
#include "write/content.h"
#include "write/json_event.h"
#include "write/json_value.h"
#include "write/stream.h"

/* Any summary fits: its fixed text, ten numbers, and its two names with every byte escaped. */
#define PADDED_TRAILER_SIZE 1280

struct json_sink {
	struct sink sink;
	struct stream stream;
	struct json_encoder encoder;
};

static char *put_trailer(char *at, const struct trace_summary *summary, bool last)
{
	char *padded = at + PADDED_TRAILER_SIZE;

	at = PUT(json_put_summary(PUT(at, "\n],\"metadata\":{\"traceprobe\":"), summary, true),
		 "}}");
	while (!last && at < padded)
		*at++ = ' ';
	return PUT(at, "\n");
}

/* NDJSON is read as it grows, so its summary is a line at each end that is never rewritten. */
static void write_summary_line(struct stream *stream, bool last)
{
	char *at = stream_reserve(stream, STREAM_TRAILER_BOUND);

	if (!at)
		return;
	at = PUT(at, "{\"ph\":\"M\",\"name\":");
	at = last ? PUT(at, "\"trace_end\"") : PUT(at, "\"trace_start\"");
	at = json_put_summary(PUT(at, ",\"pid\":0,\"tid\":0,\"args\":"), stream->summary, last);
	stream_commit(stream, PUT(at, "}\n"), 0);
}

static void write_header(struct stream *stream)
{
	static const char header[] = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[";
	char *at = stream_reserve(stream, sizeof(header));

	if (at)
		stream_commit(stream, PUT(at, header), 0);
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct json_sink *json = SINK_OWNER(sink, struct json_sink);
	char *at = stream_reserve(&json->stream, content_bound(event));

	if (at)
		at = json_put_event(&json->encoder, at, event);
	if (at)
		stream_commit(&json->stream, at, event->hits);
	else
		stream_fail(&json->stream, ENOMEM);
}

static int flush_sink(struct sink *sink, struct traceprobe_error *error)
{
	return stream_flush(&SINK_OWNER(sink, struct json_sink)->stream, error);
}

static int close_sink(struct sink *sink, struct traceprobe_error *error)
{
	struct json_sink *json = SINK_OWNER(sink, struct json_sink);
	int status;

	if (json->encoder.as_lines)
		write_summary_line(&json->stream, true);
	status = stream_close(&json->stream, error);
	roster_clear(&json->encoder.roster);
	free(json);
	return status;
}

static struct sink *open_sink(struct destination *destination, const struct trace_summary *summary,
			      bool as_lines, struct traceprobe_error *error)
{
	struct json_sink *json = calloc(1, sizeof(*json));

	if (!json) {
		error_no_memory(error);
		return NULL;
	}
	if (stream_open(&json->stream, destination, summary, as_lines ? NULL : put_trailer,
			error)) {
		free(json);
		return NULL;
	}
	json->sink = (struct sink){ take_event, flush_sink, close_sink };
	json->encoder.origin_ns = summary->origin_ns;
	json->encoder.as_lines = as_lines;
	if (as_lines)
		write_summary_line(&json->stream, false);
	else
		write_header(&json->stream);
	/* A file is a valid trace from the start. A failure is kept for the first flush. */
	if (json->stream.rewritable)
		stream_flush(&json->stream, NULL);
	return &json->sink;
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
