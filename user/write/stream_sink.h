/* What the sinks of formats that are one stream have in common. Theirs begin with this. */
#pragma once

#include <errno.h>

#include "write/stream.h"

struct stream_sink {
	struct sink sink;
	struct stream stream;
};

/* A zeroed sink of `size` bytes, whose `event` and `close` are left to the format. */
void *stream_sink_open(size_t size, struct destination *destination,
		       const struct trace_summary *summary, stream_trailer_fn *trailer,
		       struct traceprobe_error *error);

/* Commits the format's header, so that a file is a valid trace from the start. */
struct sink *stream_sink_begin(struct stream_sink *sink, const char *header, const char *end);

int stream_sink_close(struct sink *sink, struct traceprobe_error *error);

/* Takes an encoder's result, which is NULL if memory ran out. */
static inline void stream_sink_commit(struct stream_sink *sink, const char *end, uint32_t hits)
{
	if (end)
		stream_commit(&sink->stream, end, hits);
	else
		stream_fail(&sink->stream, ENOMEM);
}
