/*
 * Encoders write at a cursor and return the next one. They check nothing: their caller has reserved
 * an upper bound of the whole event.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#include <traceprobe/event.h>

#define PUT(at, literal) put_bytes(at, literal, sizeof(literal) - 1)

static inline char *put_bytes(char *at, const void *data, size_t size)
{
	if (size)
		memcpy(at, data, size);
	return at + size;
}

static inline char *put_text(char *at, struct traceprobe_text text)
{
	return put_bytes(at, text.data, text.size);
}

/* Faster than memcpy for a few bytes, but reads and writes up to 31 past their end. */
static inline char *put_padded(char *at, const char *data, size_t size)
{
	memcpy(at, data, 32);
	for (size_t done = 32; done < size; done += 32)
		memcpy(at + done, data + done, 32);
	return at + size;
}

static inline char *put_little_endian(char *at, uint64_t value, size_t size)
{
	value = htole64(value);
	return put_bytes(at, &value, size);
}
