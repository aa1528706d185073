/* Protocol buffer fields, at a cursor as in bytes.h. */
#pragma once

#include "write/bytes.h"
#include "write/escape.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

static inline char *protobuf_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

static inline char *protobuf_tag(char *at, unsigned field, enum wire_type type)
{
	return protobuf_varint(at, field << 3 | type);
}

static inline char *protobuf_number(char *at, unsigned field, uint64_t value)
{
	return protobuf_varint(protobuf_tag(at, field, WIRE_VARINT), value);
}

static inline char *protobuf_fixed(char *at, unsigned field, uint64_t bits)
{
	return put_little_endian(protobuf_tag(at, field, WIRE_FIXED64), bits, 8);
}

/* Begins a message or a string, with room for the one-byte length that most of them have. */
static inline char *protobuf_open(char *at, unsigned field)
{
	return protobuf_tag(at, field, WIRE_BYTES) + 1;
}

/* Ends what was opened at `start`. Returns the cursor, which moves if the length is longer. */
static inline char *protobuf_close(char *start, char *end)
{
	size_t size = (size_t)(end - start);

	if (size >= 0x80)
		memmove(start + (63 - __builtin_clzll(size)) / 7, start, size);
	return protobuf_varint(start - 1, size) + size;
}

static inline char *protobuf_string(char *at, unsigned field, struct traceprobe_text text)
{
	at = protobuf_open(at, field);
	return protobuf_close(at, escape_put(at, text, ESCAPE_BINARY));
}
