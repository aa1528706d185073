#include "read/capture_reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "decode/capture.h"
#include "decode/decoder.h"
#include "support/array.h"
#include "support/cleanup.h"

#define PIECE_SIZE (256U << 10)

struct capture {
	struct decoder *decoder;
	const struct warnings *warnings;
	const char *name;
	int fd;
	struct capture_header header;
	struct capture_due due;
	ARRAY(uint8_t) blocks; /* read, and not yet whole */
	uint64_t offset;       /* of those in the file */
	bool has_ids, is_done;
};

/* Reads until there are `size` bytes or the file ends. */
static long read_fully(const struct capture *capture, void *to, size_t size,
		       struct traceprobe_error *error)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = read(capture->fd, (char *)to + done, size - done);

		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return error_system(error, errno, "cannot read %s: %s", capture->name,
					    strerror(errno));
		done += got > 0 ? (size_t)got : 0;
	}
	return (long)done;
}

static int refuse(const struct capture *capture, const char *what, uint64_t offset,
		  struct traceprobe_error *error)
{
	return error_system(error, EBADMSG,
			    "%s is corrupt (%s byte %" PRIu64
			    "): copy it again, or cut it there with head -c",
			    capture->name, what, offset);
}

/* Decodes what has been put in the decoder's space. */
static int records_decode(struct capture *capture, size_t size, struct sink *sink,
			  struct traceprobe_error *error)
{
	int result = decoder_decode(capture->decoder, size, sink, error);

	if (result != -EBADMSG)
		return result;
	return refuse(capture, "a record is malformed at or before",
		      capture->header.version == 1
			      ? sizeof(capture->header) + decoder_position(capture->decoder)
			      : capture->offset,
		      error);
}

/* Version 1 has the bare records. */
static long records_read(struct capture *capture, size_t size, struct sink *sink,
			 struct traceprobe_error *error)
{
	void *space = decoder_space(capture->decoder, size);
	long got = space ? read_fully(capture, space, size, error) : error_no_memory(error);

	if (space && got >= (long)sizeof(struct record_session) &&
	    !decoder_position(capture->decoder))
		capture->has_ids = ((const struct record_session *)space)->window;
	return got <= 0 ? got : records_decode(capture, (size_t)got, sink, error) ?: got;
}

/*
 * Copies out the records of the whole blocks, and at the end of the file those of a cut one, which
 * has no checksum that could be right. False if it stopped at a damaged block.
 */
static bool blocks_unwrap(struct capture *capture, bool is_end, uint8_t **to)
{
	const uint8_t *at = capture->blocks.items, *end = at + capture->blocks.count;
	struct capture_block head, expected;
	bool is_sound = true;

	while ((size_t)(end - at) >= sizeof(head)) {
		size_t size;

		memcpy(&head, at, sizeof(head));
		size = MIN(head.size, (size_t)(end - at) - sizeof(head));
		is_sound = head.size <= CAPTURE_MAX_BLOCK &&
			   head.parity == __builtin_parity(head.size);
		if (is_sound && size == head.size) {
			expected = capture_block(at + sizeof(head), size);
			/* After a power failure, a file system can leave zeroes at a file's end. */
			is_sound = head.checksum == expected.checksum || (!size && !head.checksum);
		}
		if (!is_sound || (size < head.size && !is_end))
			break;
		*to = mempcpy(*to, at + sizeof(head), size);
		at += sizeof(head) + size;
	}
	capture->offset += (size_t)(at - capture->blocks.items);
	capture->blocks.count = (size_t)(end - at);
	memmove(capture->blocks.items, at, capture->blocks.count);
	return is_sound;
}

static long blocks_read(struct capture *capture, size_t size, struct sink *sink,
			struct traceprobe_error *error)
{
	size_t most = capture->blocks.count + size;
	uint8_t *space = decoder_space(capture->decoder, most), *to = space;
	bool is_sound;
	long got;

	if (!space || !ARRAY_RESERVE(capture->blocks, most))
		return error_no_memory(error);
	got = read_fully(capture, capture->blocks.items + capture->blocks.count, size, error);
	if (got < 0)
		return got;
	capture->blocks.count += (size_t)got;
	is_sound = blocks_unwrap(capture, !got, &to);
	return records_decode(capture, (size_t)(to - space), sink, error)
		       ?: is_sound
			  ? got
			  : refuse(capture, "a checksum fails after", capture->offset, error);
}

/* A file that is cut inside its header is an empty trace. */
static long header_read(struct capture *capture, struct traceprobe_error *error)
{
	struct capture_header *header = &capture->header;
	long got =
		read_fully(capture, &header->version, sizeof(*header) - CAPTURE_MAGIC_SIZE, error);

	if (got < 0)
		return got;
	if (!header->version || header->version > RECORD_VERSION)
		return error_system(
			error, ENOTSUP,
			"%s is a capture of version %u, and this traceprobe reads up to version %d: %s",
			capture->name, header->version, RECORD_VERSION,
			header->version ? "upgrade traceprobe" : "the file is corrupt");
	if (header->version == 1)
		return records_read(capture, sizeof(struct record_session), NULL, error);
	got = read_fully(capture, &capture->due, sizeof(capture->due), error);
	if (got < (long)sizeof(capture->due))
		return got;
	if (header->unused || capture->due.count + capture->due.negative)
		return refuse(capture, "its header is damaged at",
			      offsetof(struct capture_header, unused), error);
	capture->offset = offsetof(struct capture_start, block);
	return blocks_read(capture, sizeof(struct capture_start) - capture->offset, NULL, error);
}

struct capture *capture_open(int fd, const char *name, const struct warnings *warnings,
			     struct traceprobe_error *error)
{
	struct capture *capture = malloc(sizeof(*capture));

	if (capture)
		*capture = (struct capture){
			decoder_new(),	warnings, name, fd, .header.version = RECORD_VERSION,
			.has_ids = true
		};
	if (!capture || !capture->decoder)
		error_no_memory(error);
	else if (header_read(capture, error) >= 0)
		return capture;
	capture_close(capture);
	return NULL;
}

const struct trace_summary *capture_summary(const struct capture *capture)
{
	return decoder_summary(capture->decoder);
}

bool capture_has_ids(const struct capture *capture)
{
	return capture->has_ids;
}

long capture_read(struct capture *capture, struct sink *sink, struct traceprobe_error *error)
{
	long got = capture->is_done		  ? 0
		   : capture->header.version == 1 ? records_read(capture, PIECE_SIZE, sink, error)
						  : blocks_read(capture, PIECE_SIZE, sink, error);

	if (got != 0 || capture->is_done)
		return got;
	capture->is_done = true;
	decoder_finish(capture->decoder, sink);
	if (decoder_saw_end(capture->decoder))
		return 0;
	decoder_count_cut(capture->decoder, capture->due.count);
	warnings_add(
		capture->warnings,
		"%s is cut short, %s: this is all that comes before the cut, and its last moments may have gaps",
		capture->name,
		capture->due.count ? "as it could not be written" : "or still being written");
	return 0;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	decoder_free(capture->decoder);
	free(capture->blocks.items);
	free(capture);
}

int64_t capture_note_failure(int fd, uint64_t due)
{
	const struct capture_due note = { due, -due };
	char path[sizeof("/proc/self/fd/") + 11];
	struct traceprobe_error error;
	struct capture *capture;
	AUTO_CLOSE int own = -1;
	int64_t events;
	long got;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	own = open(path, O_RDWR | O_CLOEXEC);
	if (own < 0)
		return -errno;
	if (lseek(own, 0, SEEK_END) < (off_t)sizeof(struct capture_start))
		return 0;
	if (lseek(own, CAPTURE_MAGIC_SIZE, SEEK_SET) < 0)
		return -errno;
	capture = capture_open(own, path, &(struct warnings){ 0 }, &error);
	if (!capture)
		return -error.errnum;
	while ((got = capture_read(capture, NULL, &error)) > 0)
		continue;
	events = got ?: (int64_t)capture_summary(capture)->events;
	capture_close(capture);
	if (events >= 0 &&
	    pwrite(own, &note, sizeof(note), offsetof(struct capture_start, due)) < 0)
		return -errno;
	return events;
}
