#include "read/input.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistr.h>
#include <zlib.h>

#include "decode/capture.h"
#include "support/cleanup.h"
#include "support/scratch.h"
#include "support/text.h"
#include "write/format.h"

#define PIECE_SIZE ((size_t)1 << 20)
#define GZIP_WINDOW (MAX_WBITS + 16)

struct input {
	const struct job *job;
	const char *name;
	int fd;
	uint64_t size; /* 0 for a pipe */
	bool gzip, in_member, utf16, big_endian;
	z_stream inflater;
	size_t pending; /* bytes at the start of `plain` that have yet to be handed on */
	unsigned char packed[PIECE_SIZE];
	char plain[PIECE_SIZE];
	char converted[PIECE_SIZE / 2 * 3];
};

const char *input_name(const char *path)
{
	return strcmp(path, "-") != 0 ? path : "standard input";
}

int input_cannot_open(const char *path, struct traceprobe_error *error)
{
	return error_system(error, errno, "cannot open %s (%m): %s", input_name(path),
			    errno == EACCES ? "run as its owner, or change its mode"
					    : "check the path");
}

/* Returns less than `size` only at the end. */
static long read_raw(struct input *input, void *buffer, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = read(input->fd, (char *)buffer + done, size - done);

		if (!got)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return error_system(input->job->error, errno, "cannot read %s: %m",
					    input->name);
		else if (input_progress(input) < 0)
			return -ECANCELED;
	}
	return (long)done;
}

static long read_gzip(struct input *input, char *buffer, size_t size)
{
	z_stream *stream = &input->inflater;

	stream->next_out = (Bytef *)buffer;
	stream->avail_out = (uInt)size;
	while (stream->avail_out) {
		int result = inflate(stream, Z_NO_FLUSH);

		if (result == Z_BUF_ERROR) {
			long got = read_raw(input, input->packed, PIECE_SIZE);

			if (got < 0)
				return got;
			if (!got)
				break;
			stream->next_in = input->packed;
			stream->avail_in = (uInt)got;
		} else if (result == Z_OK || result == Z_STREAM_END) {
			input->in_member = result == Z_OK;
			if (!input->in_member)
				inflateReset(stream);
		} else {
			return error_system(input->job->error, EBADMSG,
					    "%s is a damaged gzip file (%s): copy it again",
					    input->name, stream->msg ?: zError(result));
		}
	}
	return (long)(size - stream->avail_out);
}

/* Adds to the pending bytes, until there are `wanted` or the input ends. */
static int fill(struct input *input, size_t wanted)
{
	char *to = input->plain + input->pending;
	size_t size = wanted - input->pending;
	long got = input->gzip ? read_gzip(input, to, size) : read_raw(input, to, size);

	if (got < 0)
		return (int)got;
	input->pending += (size_t)got;
	return 0;
}

static bool begins(const struct input *input, struct traceprobe_text magic)
{
	return text_begins((struct traceprobe_text){ input->plain, input->pending }, magic);
}

static void consume(struct input *input, size_t size)
{
	input->pending -= size;
	memmove(input->plain, input->plain + size, input->pending);
}

static int start_gzip(struct input *input)
{
	if (inflateInit2(&input->inflater, GZIP_WINDOW) != Z_OK)
		return error_no_memory(input->job->error);
	input->gzip = true;
	input->inflater.next_in = memcpy(input->packed, input->plain, input->pending);
	input->inflater.avail_in = (uInt)TAKE(input->pending, 0);
	return fill(input, CAPTURE_MAGIC_SIZE);
}

/* Reads no further than a capture's magic, since the capture's reader goes on from there. */
static int recognise(struct input *input)
{
	int result = fill(input, CAPTURE_MAGIC_SIZE);

	if (!result && begins(input, TEXT("\x1f\x8b")))
		result = start_gzip(input);
	if (result)
		return result;
	input->big_endian = begins(input, TEXT("\xfe\xff"));
	input->utf16 = input->big_endian || begins(input, TEXT("\xff\xfe"));
	if (input->utf16)
		consume(input, 2);
	else if (begins(input, TEXT("\xef\xbb\xbf")))
		consume(input, 3);
	if (!input->pending)
		return error_system(input->job->error, ENODATA,
				    "%s is empty: nothing was recorded in it", input->name);
	return 0;
}

static int open_file(struct input *input, const char *path)
{
	struct traceprobe_error *error = input->job->error;
	struct stat status;

	input->fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
					   : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (input->fd < 0 || fstat(input->fd, &status) < 0)
		return input_cannot_open(path, error);
	if (S_ISDIR(status.st_mode))
		return error_system(error, EISDIR,
				    "%s is a folder: name a .tpr or Chrome JSON file", input->name);
	if (isatty(input->fd))
		return error_usage(error, "%s is a terminal: name a trace, or pipe one in",
				   input->name);
	input->size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
	return 0;
}

struct input *input_open(const char *path, const struct job *job)
{
	struct input *input = calloc(1, sizeof(*input));

	if (!input) {
		error_no_memory(job->error);
		return NULL;
	}
	input->job = job;
	input->name = input_name(path);
	if (open_file(input, path) < 0 || recognise(input) < 0) {
		input_close(input);
		return NULL;
	}
	return input;
}

void input_close(struct input *input)
{
	if (!input)
		return;
	if (input->gzip)
		inflateEnd(&input->inflater);
	cleanup_fd(&input->fd);
	free(input);
}

bool input_is_capture(const struct input *input)
{
	return begins(input, TEXT(CAPTURE_MAGIC));
}

/* Captures are read from a descriptor, so a gzipped one is unpacked into a file with no name. */
int input_capture_fd(struct input *input)
{
	struct destination copy = { .name = scratch_folder() };
	struct traceprobe_error *error = input->job->error;
	AUTO_CLOSE int fd = -1;
	long size;

	if (!input->gzip)
		return input->fd;
	copy.fd = fd = scratch_open();
	if (fd < 0)
		return error_system(error, errno,
				    "cannot unpack %s in %s (%m): set TMPDIR to a folder with room",
				    input->name, copy.name);
	input->size = 0;
	while ((size = read_gzip(input, input->plain, PIECE_SIZE)) > 0) {
		int result = destination_write(&copy, input->plain, (size_t)size, error)
				     ?: input_progress(input);

		if (result < 0)
			return result;
	}
	if (size < 0)
		return (int)size;
	input->size = (uint64_t)lseek(fd, 0, SEEK_CUR);
	lseek(fd, 0, SEEK_SET);
	close(input->fd);
	return input->fd = TAKE(fd, -1);
}

/* A character that is split between two pieces stays pending. */
static long convert_utf16(struct input *input)
{
	uint8_t *to = (uint8_t *)input->converted;
	size_t at = 0;

	for (int count; at + 2 <= input->pending; at += 2 * (size_t)count) {
		size_t known = at + 4 <= input->pending ? 2 : 1;
		uint16_t units[2] = { 0 };
		ucs4_t point;

		memcpy(units, input->plain + at, 2 * known);
		for (size_t i = 0; i < known; i++)
			units[i] = input->big_endian ? be16toh(units[i]) : le16toh(units[i]);
		count = u16_mbtoucr(&point, units, known);
		if (count == -2)
			break;
		if (count < 0)
			return error_system(input->job->error, EILSEQ,
					    "%s is not valid UTF-16: save it as UTF-8",
					    input->name);
		to += u8_uctomb(to, point, 4);
	}
	consume(input, at);
	return (char *)to - input->converted;
}

long input_read_text(struct input *input, const char **text)
{
	int result = fill(input, PIECE_SIZE) ?: input_progress(input);

	if (result < 0)
		return result;
	*text = input->utf16 ? input->converted : input->plain;
	return input->utf16 ? convert_utf16(input) : (long)TAKE(input->pending, 0);
}

bool input_is_cut(const struct input *input)
{
	return input->in_member;
}

int input_progress(const struct input *input)
{
	return job_progress(input->job, "reading",
			    input->size ? (uint64_t)lseek(input->fd, 0, SEEK_CUR) : 0, input->size);
}
