/* Numbers as text, whatever the locale. Each needs NUMBER_BOUND bytes of room. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define NUMBER_BOUND 32

/* ".000.001" and so on to ".999". */
extern const char number_triples[];

/* All three digits of a value below 1000, but for the first `skipped`. */
static inline char *number_put_triple(char *at, size_t value, size_t skipped)
{
	memcpy(at, number_triples + 4 * value + 1 + skipped, 4);
	return at + 3 - skipped;
}

static inline char *number_put_small(char *at, size_t value)
{
	return number_put_triple(at, value, (value < 100) + (value < 10));
}

/* For a million and more. */
char *number_put_large(char *at, uint64_t value);

static inline char *number_put_unsigned(char *at, uint64_t value)
{
	if (value < 1000)
		return number_put_small(at, value);
	if (value >= 1000000)
		return number_put_large(at, value);
	return number_put_triple(number_put_small(at, (uint32_t)value / 1000),
				 (uint32_t)value % 1000, 0);
}

static inline char *number_put_signed(char *at, int64_t value)
{
	if (value >= 0)
		return number_put_unsigned(at, (uint64_t)value);
	*at = '-';
	return number_put_unsigned(at + 1, -(uint64_t)value);
}

/* With "0x" in front. */
char *number_put_hex(char *at, uint64_t value);

/* Ids as a `traceparent` has them: 16 and 32 hex digits. */
char *number_put_span_id(char *at, uint64_t id);
char *number_put_trace_id(char *at, const uint8_t id[16]);

/* 1234 as "1.234". */
static inline char *number_put_thousandths(char *at, uint64_t value)
{
	at = number_put_unsigned(at, value / 1000);
	memcpy(at, number_triples + 4 * (value % 1000), 4);
	return at + 4;
}

/*
 * The fewest digits that read back as the value, or as the float that it was widened from if it is
 * `single`. There is always a point or an exponent, except in NaN, Infinity and -Infinity.
 */
char *number_put_real(char *at, double value, bool single);
