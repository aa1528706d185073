#include "write/stream_sink.h"

#include "support/error.h"

static int flush_sink(struct sink *sink, struct traceprobe_error *error)
{
	return stream_flush(&SINK_OWNER(sink, struct stream_sink)->stream, error);
}

void *stream_sink_open(size_t size, struct destination *destination,
		       const struct trace_summary *summary, stream_trailer_fn *trailer,
		       struct traceprobe_error *error)
{
	struct stream_sink *sink = calloc(1, size);

	if (!sink) {
		error_no_memory(error);
		return NULL;
	}
	if (stream_open(&sink->stream, destination, summary, trailer, error)) {
		free(sink);
		return NULL;
	}
	sink->sink.flush = flush_sink;
	return sink;
}

struct sink *stream_sink_begin(struct stream_sink *sink, const char *header, const char *end)
{
	stream_append(&sink->stream, header, (size_t)(end - header));
	/* A failure is kept for the caller's first flush. */
	if (sink->stream.rewritable)
		stream_flush(&sink->stream, NULL);
	return &sink->sink;
}

int stream_sink_close(struct sink *sink, struct traceprobe_error *error)
{
	struct stream_sink *owner = SINK_OWNER(sink, struct stream_sink);
	int status = stream_close(&owner->stream, error);

	details_free(&owner->details);
	free(owner);
	return status;
}
