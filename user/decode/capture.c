#include "decode/capture.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decode/decoder.h"

#define PIECE_SIZE (256U << 10)

struct capture {
	struct decoder *decoder;
	const struct warnings *warnings;
	const char *name;
	int fd;
	bool is_done;
};

struct record_session capture_session(const struct trace_summary *summary)
{
	struct record_session session = {
		.head = { sizeof(session), RECORD_SESSION, 0 },
		.origin_ns = summary->origin_ns,
		.origin_wall_ns = summary->origin_wall_ns,
		.min_duration_ns = summary->min_duration_ns,
		.sample = summary->sample,
	};

	memcpy(session.host, summary->host, sizeof(session.host));
	memcpy(session.boot_id, summary->boot_id, sizeof(session.boot_id));
	return session;
}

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

static long piece_decode(struct capture *capture, size_t size, struct sink *sink,
			 struct traceprobe_error *error)
{
	void *space = decoder_space(capture->decoder, size);
	long got = space ? read_fully(capture, space, size, error) : error_no_memory(error);
	struct traceprobe_error cause;

	if (got <= 0 || decoder_decode(capture->decoder, (size_t)got, sink, &cause) == 0)
		return got;
	if (cause.errnum != EBADMSG)
		return error_no_memory(error);
	return error_system(error, EBADMSG,
			    "%s is corrupt (%.200s): copy it again, or cut it there with head -c",
			    capture->name, cause.message);
}

/* A file that is cut inside its header is an empty trace. */
static int header_read(struct capture *capture, struct traceprobe_error *error)
{
	struct capture_header header = CAPTURE_HEADER;
	long got = read_fully(capture, &header.version, sizeof(header) - CAPTURE_MAGIC_SIZE, error);

	if (got < 0)
		return (int)got;
	if (header.version != RECORD_VERSION)
		return error_system(
			error, ENOTSUP,
			"%s is a capture of version %u, and this traceprobe reads version %d: %s",
			capture->name, header.version, RECORD_VERSION,
			header.version ? "upgrade traceprobe" : "the file is corrupt");
	got = piece_decode(capture, sizeof(struct record_session), NULL, error);
	return got < 0 ? (int)got : 0;
}

struct capture *capture_open(int fd, const char *name, const struct warnings *warnings,
			     struct traceprobe_error *error)
{
	struct capture *capture = malloc(sizeof(*capture));

	if (capture)
		*capture = (struct capture){ decoder_new(), warnings, name, fd, false };
	if (!capture || !capture->decoder)
		error_no_memory(error);
	else if (header_read(capture, error) == 0)
		return capture;
	capture_close(capture);
	return NULL;
}

const struct trace_summary *capture_summary(const struct capture *capture)
{
	return decoder_summary(capture->decoder);
}

long capture_read(struct capture *capture, struct sink *sink, struct traceprobe_error *error)
{
	long got = capture->is_done ? 0 : piece_decode(capture, PIECE_SIZE, sink, error);

	if (got != 0 || capture->is_done)
		return got;
	capture->is_done = true;
	decoder_finish(capture->decoder, sink);
	if (!decoder_saw_end(capture->decoder))
		warnings_add(
			capture->warnings,
			"%s is cut short, or still being written: this is all that comes before the cut",
			capture->name);
	return 0;
}

void capture_close(struct capture *capture)
{
	if (capture)
		decoder_free(capture->decoder);
	free(capture);
}
