/*
 * The buffered bytes under a format. They leave only in whole events. A regular file is a complete
 * trace after every write, and after a failed one it is cut back to the last event that fitted.
 */
#pragma once

#include <sys/types.h>

#include "support/array.h"
#include "support/writeback.h"
#include "write/format.h"

#define STREAM_BATCH_SIZE ((size_t)512 * 1024)
#define STREAM_BATCH_EVENTS 32768
#define STREAM_TRAILER_BOUND 4096

/*
 * Writes what closes a trace with these counts. Unless it is the `last`, it is padded to the size
 * that any counts would need, so that it can be corrected on a full disk.
 */
typedef char *stream_trailer_fn(char *at, const struct trace_summary *summary, bool last);

struct stream_mark {
	uint32_t end;  /* of an event in the buffer */
	uint32_t hits; /* that it stands for */
};

struct stream {
	struct destination *destination;
	const struct trace_summary *summary;
	stream_trailer_fn *trailer; /* or NULL */
	struct gzip *gzip;

	ARRAY(char) buffer;
	struct stream_mark *marks;
	size_t mark_count, batch_size;

	bool rewritable;
	off_t start, offset, end; /* of the trace, of its trailer and of the file */
	uint32_t trailer_crc;
	struct writeback writeback;

	int status;
	struct traceprobe_error failure;
};

/* `stream` is zeroed. After a failure here there is nothing to close. */
int stream_open(struct stream *stream, struct destination *destination,
		const struct trace_summary *summary, stream_trailer_fn *trailer,
		struct traceprobe_error *error);
int stream_flush(struct stream *stream, struct traceprobe_error *error);
int stream_close(struct stream *stream, struct traceprobe_error *error);

/* Makes the stream drop all that follows. The first failure is the one reported. */
void stream_fail(struct stream *stream, int errnum);

/* The summary after a failure: all but the hits that were saved are lost. */
struct trace_summary summary_of_saved(const struct trace_summary *summary, uint64_t saved_hits);

/* Pads the text of a trailer with spaces, unless it is the last. Returns its new end. */
char *stream_pad(char *start, char *end, bool last);

/* Commits bytes that stand for no event. */
void stream_append(struct stream *stream, const char *data, size_t size);

char *stream_grow(struct stream *stream, size_t size);

/* A cursor with room for `size` bytes, or NULL once the stream has failed. */
static inline char *stream_reserve(struct stream *stream, size_t size)
{
	if (stream->status || size > stream->buffer.capacity - stream->buffer.count)
		return stream_grow(stream, size);
	return stream->buffer.items + stream->buffer.count;
}

/* Takes the bytes from the reserved cursor to `end`, which are written whole or not at all. */
static inline void stream_commit(struct stream *stream, const char *end, uint32_t hits)
{
	size_t used = (size_t)(end - stream->buffer.items);

	stream->destination->size += used - stream->buffer.count;
	stream->buffer.count = used;
	stream->marks[stream->mark_count++] = (struct stream_mark){ (uint32_t)used, hits };
	if (used >= stream->batch_size || stream->mark_count == STREAM_BATCH_EVENTS)
		stream_flush(stream, NULL);
}
