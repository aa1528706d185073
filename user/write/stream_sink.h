/* What the sinks of formats that are one stream have in common. Theirs begin with this. */
#pragma once

#include <errno.h>

#include "write/details.h"
#include "write/stream.h"

struct stream_sink {
	struct sink sink;
	struct stream stream;
	struct details details;
};

/* A zeroed sink of `size` bytes, whose `event` and `close` are left to the format. */
void *stream_sink_open(size_t size, struct destination *destination,
		       const struct trace_summary *summary, stream_trailer_fn *trailer,
		       struct traceprobe_error *error);

/* Commits the format's header, so that a file is a valid trace from the start. */
struct sink *stream_sink_begin(struct stream_sink *sink, const char *header, const char *end);

int stream_sink_close(struct sink *sink, struct traceprobe_error *error);

/* Gives the event those details, and returns room for it and `more` bytes, as stream_reserve does.
 */
static inline char *stream_sink_reserve(struct stream_sink *sink,
					const struct traceprobe_event **event, unsigned details,
					size_t more)
{
	*event = details_add(&sink->details, *event, details);
	if (*event)
		return stream_reserve(&sink->stream, content_bound(*event) + more);
	stream_fail(&sink->stream, ENOMEM);
	return NULL;
}

/* Takes an encoder's result, which is NULL if memory ran out. */
static inline void stream_sink_commit(struct stream_sink *sink, const char *end, uint32_t hits)
{
	if (end)
		stream_commit(&sink->stream, end, hits);
	else
		stream_fail(&sink->stream, ENOMEM);
}
