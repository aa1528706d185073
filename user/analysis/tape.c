#include "analysis/tape.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "support/error.h"
#include "support/scratch.h"

#define BUFFER_SIZE ((size_t)3 << 19)
#define READ_SIZE ((size_t)128 << 10)

static bool fail(struct tape *tape, int errnum)
{
	tape->errnum = tape->errnum ?: errnum;
	tape->used = tape->capacity = 0;
	return false;
}

static bool spill(struct tape *tape)
{
	while (!tape->errnum && tape->file_size < tape->offset + tape->used) {
		size_t done = tape->file_size - tape->offset;
		ssize_t size;

		if (!tape->has_file && !(tape->has_file = (tape->fd = scratch_open()) >= 0))
			return fail(tape, errno);
		size = pwrite(tape->fd, tape->buffer + done, tape->used - done,
			      (off_t)tape->file_size);
		if (size <= 0)
			return fail(tape, size ? errno : ENOSPC);
		tape->file_size += (size_t)size;
	}
	return !tape->errnum;
}

bool tape_make_room(struct tape *tape, size_t size)
{
	if (!spill(tape))
		return false;
	tape->offset = tape->file_size;
	tape->used = 0;
	if (size > tape->capacity) {
		free(tape->buffer);
		tape->capacity = MAX(size, BUFFER_SIZE);
		tape->buffer = malloc(tape->capacity);
	}
	return tape->buffer || fail(tape, ENOMEM);
}

/* Reads ahead, in the direction in which the caller has moved. */
bool tape_load(struct tape *tape, uint64_t offset, size_t size)
{
	size_t wanted = MAX(size, READ_SIZE);
	uint64_t start = offset < tape->offset ? MAX(offset + size, wanted) - wanted : offset;
	ssize_t got;

	if (!tape_make_room(tape, wanted))
		return false;
	got = pread(tape->fd, tape->buffer, wanted, (off_t)start);
	if (got < 0 || start + (size_t)got < offset + size)
		return fail(tape, got < 0 ? errno : EIO);
	tape->offset = start;
	tape->used = (size_t)got;
	return true;
}

int tape_check(const struct tape *tape, struct traceprobe_error *error)
{
	if (!tape->errnum)
		return 0;
	if (tape->errnum == ENOMEM)
		return error_no_memory(error);
	return error_system(
		error, tape->errnum,
		"cannot keep a scratch file in %s (%s): set TMPDIR to a folder with room",
		scratch_folder(), strerror(tape->errnum));
}

void tape_close(struct tape *tape)
{
	if (tape->has_file)
		close(tape->fd);
	free(tape->buffer);
}
