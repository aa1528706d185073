/*
 * Bytes that are appended, and afterwards read in either direction. All but the latest are in a
 * scratch file, so that memory stays flat. A zeroed tape is empty.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <traceprobe/error.h>

struct tape {
	char *buffer; /* holds `used` bytes from `offset` on */
	size_t used, capacity;
	uint64_t offset, file_size;
	int fd;
	bool has_file;
	int errnum; /* of the first failure; nothing can be read after one */
};

bool tape_make_room(struct tape *tape, size_t size);
bool tape_load(struct tape *tape, uint64_t offset, size_t size);
int tape_check(const struct tape *tape, struct traceprobe_error *error);
void tape_close(struct tape *tape);

/* Where to write at most `size` bytes, which the caller then adds to `used`. NULL on failure. */
static inline void *tape_reserve(struct tape *tape, size_t size)
{
	return size <= tape->capacity - tape->used || tape_make_room(tape, size)
		       ? tape->buffer + tape->used
		       : NULL;
}

static inline uint64_t tape_size(const struct tape *tape)
{
	return tape->offset + tape->used > tape->file_size ? tape->offset + tape->used
							   : tape->file_size;
}

/* The bytes are valid until the next call. NULL on failure. */
static inline const void *tape_read(struct tape *tape, uint64_t offset, size_t size)
{
	bool is_held = offset >= tape->offset && offset + size <= tape->offset + tape->used;

	return is_held || tape_load(tape, offset, size) ? tape->buffer + (offset - tape->offset)
							: NULL;
}
