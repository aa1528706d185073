#include "write/stream.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "support/error.h"
#include "write/bytes.h"
#include "write/gzip.h"
#include "write/http.h"
#include "write/overwrite.h"

/* Far above what any decoder delivers; it keeps marks and zlib's counts within 32 bits. */
#define EVENT_SIZE_LIMIT ((size_t)1 << 31)
/* Any summary fits: its fixed text, ten numbers, and its two names with every byte escaped. */
#define PADDED_SIZE 1280
#define ENDING_BOUND (STREAM_TRAILER_BOUND + GZIP_ENDING_OVERHEAD)

static void release(struct stream *stream)
{
	gzip_close(stream->gzip);
	free(stream->buffer.items);
	free(stream->marks);
}

int stream_open(struct stream *stream, struct destination *destination,
		const struct trace_summary *summary, stream_trailer_fn *trailer,
		struct traceprobe_error *error)
{
	int fd = destination->fd;
	struct stat file = { 0 };

	if (!destination->http && fstat(fd, &file))
		return destination_fail(destination, errno, error);
	stream->destination = destination;
	stream->summary = summary;
	stream->trailer = trailer;
	stream->batch_size =
		destination->http ? http_batch_size(destination->http) : STREAM_BATCH_SIZE;
	if (S_ISREG(file.st_mode))
		stream->start = stream->offset = stream->end = lseek(fd, 0, SEEK_CUR);
	/* A file that is appended to, or has bytes after ours, may be another writer's too. */
	stream->rewritable = S_ISREG(file.st_mode) && !(fcntl(fd, F_GETFL) & O_APPEND) &&
			     stream->start >= file.st_size;

	stream->marks = malloc(STREAM_BATCH_EVENTS * sizeof(*stream->marks));
	if (destination->gzip)
		stream->gzip = gzip_open();
	if (!stream->marks || (destination->gzip && !stream->gzip)) {
		release(stream);
		return error_no_memory(error);
	}
	return 0;
}

void stream_fail(struct stream *stream, int errnum)
{
	if (!stream->status)
		stream->status = destination_fail(stream->destination, errnum, &stream->failure);
}

char *stream_grow(struct stream *stream, size_t size)
{
	if (stream->status)
		return NULL;
	if (size < EVENT_SIZE_LIMIT && ARRAY_RESERVE(stream->buffer, stream->buffer.count + size))
		return stream->buffer.items + stream->buffer.count;
	stream_fail(stream, ENOMEM);
	return NULL;
}

void stream_append(struct stream *stream, const char *data, size_t size)
{
	char *at = stream_reserve(stream, size);

	if (at)
		stream_commit(stream, put_bytes(at, data, size), 0);
}

struct trace_summary summary_of_saved(const struct trace_summary *summary, uint64_t saved_hits)
{
	struct trace_summary saved = *summary;

	if (saved.events > saved_hits) {
		saved.lost += saved.events - saved_hits;
		saved.events = saved_hits;
	}
	return saved;
}

char *stream_pad(char *start, char *end, bool last)
{
	while (!last && end < start + PADDED_SIZE)
		*end++ = ' ';
	return end;
}

static struct iovec make_trailer(const struct stream *stream, char *room, bool last)
{
	struct trace_summary summary =
		stream->status ? summary_of_saved(stream->summary, stream->destination->saved_hits)
			       : *stream->summary;
	size_t size = stream->trailer ? (size_t)(stream->trailer(room, &summary, last) - room) : 0;

	return (struct iovec){ room, stream->gzip ? gzip_end(stream->gzip, room, size) : size };
}

/* Counts the events within the first `written` bytes of the body as saved. Returns their size. */
static size_t save_events(struct stream *stream, struct iovec body, size_t written)
{
	size_t saved = 0;

	if (stream->gzip && written < body.iov_len) {
		gzip_retract(stream->gzip);
		return 0;
	}
	for (size_t i = 0; i < stream->mark_count; i++) {
		if (!stream->gzip && stream->marks[i].end > written)
			break;
		stream->destination->saved_hits += stream->marks[i].hits;
		saved = stream->marks[i].end;
	}
	return stream->gzip ? body.iov_len : saved;
}

/* Puts the body where the trailer was, and a new trailer after it. */
static void extend_file(struct stream *stream, struct iovec body, bool last)
{
	char room[ENDING_BOUND];
	struct overwrite job = { stream->destination->fd, stream->offset, .body = body };
	uint32_t crc;
	size_t kept;
	int status;

	job.trailer = make_trailer(stream, room, last);
	crc = (uint32_t)crc32(0, (const Bytef *)room, (uInt)job.trailer.iov_len);
	if (!body.iov_len && crc == stream->trailer_crc)
		return;
	job.truncate = stream->offset + (off_t)(body.iov_len + job.trailer.iov_len) < stream->end;
	status = overwrite_run(&job);
	if (status)
		stream_fail(stream, -status);

	if (stream->offset + (off_t)job.written > stream->end || !status)
		stream->end = stream->offset + (off_t)job.written;
	/* A trailer that is written only at the end will need its room too. */
	kept = status ? MAX(job.trailer.iov_len, PADDED_SIZE) : job.trailer.iov_len;
	kept = job.written > kept ? job.written - kept : 0;
	kept = save_events(stream, body, kept);
	stream->offset += (off_t)kept;
	stream->destination->size += kept;
	stream->trailer_crc = status ? 0 : crc;
	if (!last)
		writeback_advance(&stream->writeback, job.fd, (uint64_t)stream->offset);
}

/* After a failure, ends the file at the last event saved, with counts that say so. */
static void mend_file(struct stream *stream, bool last)
{
	char room[ENDING_BOUND];
	struct overwrite job = { stream->destination->fd, stream->offset, .truncate = true };

	if (stream->offset > stream->start)
		job.trailer = make_trailer(stream, room, last);
	if (!overwrite_run(&job))
		stream->end = stream->offset + (off_t)job.written;
	else if (last && stream->end == stream->offset)
		overwrite_run(&(struct overwrite){ job.fd, job.offset, .truncate = true });
}

static void send_piece(struct stream *stream, struct iovec piece)
{
	if (!stream->status && piece.iov_len)
		stream->status = destination_write(stream->destination, piece.iov_base,
						   piece.iov_len, &stream->failure);
}

static void send_body(struct stream *stream, struct iovec body)
{
	uint64_t before = stream->destination->size;

	send_piece(stream, body);
	save_events(stream, body, stream->destination->size - before);
}

static void post_body(struct stream *stream, struct iovec body)
{
	uint64_t hits = 0;

	for (size_t i = 0; i < stream->mark_count; i++)
		hits += stream->marks[i].hits;
	stream->status = http_post(stream->destination,
				   (struct traceprobe_text){ body.iov_base, body.iov_len }, hits,
				   &stream->failure);
}

static void drain(struct stream *stream, bool last)
{
	struct iovec body = { stream->buffer.items, stream->buffer.count };

	/* From here they count at the size that they take in the destination. */
	stream->destination->size -= body.iov_len;
	if (!stream->status && stream->gzip && !gzip_compress(stream->gzip, &body))
		stream_fail(stream, ENOMEM);
	if (!stream->status && stream->rewritable)
		extend_file(stream, body, last);
	else if (!stream->status && stream->destination->http)
		post_body(stream, body);
	else if (!stream->status)
		send_body(stream, body);
	if (stream->status && stream->rewritable)
		mend_file(stream, last);
	stream->buffer.count = stream->mark_count = 0;

	/* Whoever shares the descriptor, as a shell does, goes on from our end. */
	if (stream->rewritable)
		lseek(stream->destination->fd, stream->end, SEEK_SET);
}

static int report(const struct stream *stream, struct traceprobe_error *error)
{
	if (stream->status && error)
		*error = stream->failure;
	return stream->status;
}

int stream_flush(struct stream *stream, struct traceprobe_error *error)
{
	drain(stream, false);
	return report(stream, error);
}

int stream_close(struct stream *stream, struct traceprobe_error *error)
{
	char room[ENDING_BOUND];

	/* The last trailer comes on its own, so that a padded one has held the room for it. */
	drain(stream, false);
	if (stream->rewritable) {
		int refused = writeback_end(&stream->writeback);

		if (refused)
			stream_fail(stream, -refused);
		drain(stream, true);
		stream->destination->size += (uint64_t)(stream->end - stream->offset);
	} else {
		send_piece(stream, make_trailer(stream, room, true));
	}
	release(stream);
	return report(stream, error);
}
