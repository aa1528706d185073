#include "write/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "write/bytes.h"

#define BILLION 1000000000

/* clang-format off */
#define TEN(s) s "0" s "1" s "2" s "3" s "4" s "5" s "6" s "7" s "8" s "9"
#define HUNDRED(s) \
	TEN(s "0") TEN(s "1") TEN(s "2") TEN(s "3") TEN(s "4") \
	TEN(s "5") TEN(s "6") TEN(s "7") TEN(s "8") TEN(s "9")

const char number_triples[] =
	HUNDRED(".0") HUNDRED(".1") HUNDRED(".2") HUNDRED(".3") HUNDRED(".4")
	HUNDRED(".5") HUNDRED(".6") HUNDRED(".7") HUNDRED(".8") HUNDRED(".9");
/* clang-format on */

static inline char *put_last_six(char *at, uint32_t value)
{
	return number_put_triple(number_put_triple(at, value / 1000, 0), value % 1000, 0);
}

static inline char *put_last_nine(char *at, uint32_t value)
{
	return put_last_six(number_put_triple(at, value / 1000000, 0), value % 1000000);
}

/* NOLINTNEXTLINE(misc-no-recursion): three deep at most */
char *number_put_large(char *at, uint64_t value)
{
	if (value >= BILLION)
		return put_last_nine(number_put_unsigned(at, value / BILLION), value % BILLION);
	return put_last_six(number_put_small(at, (uint32_t)value / 1000000),
			    (uint32_t)value % 1000000);
}

char *number_put_hex(char *at, uint64_t value)
{
	at = PUT(at, "0x");
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[(value >> shift) & 15];
	return at;
}

/* Spreads the eight nibbles over as many bytes, and makes digits of them all at once. */
static char *put_hex_word(char *at, uint32_t value)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t word = value;

	word = (word | word << 16) & UINT64_C(0x0000ffff0000ffff);
	word = (word | word << 8) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word | word << 4) & 0x0f * ones;
	word = htobe64(word + '0' * ones + ((word + 6 * ones) >> 4 & ones) * ('a' - '9' - 1));
	return put_bytes(at, &word, sizeof(word));
}

char *number_put_span_id(char *at, uint64_t id)
{
	return put_hex_word(put_hex_word(at, (uint32_t)(id >> 32)), (uint32_t)id);
}

char *number_put_trace_id(char *at, const uint8_t id[16])
{
	uint64_t halves[2];

	memcpy(halves, id, sizeof(halves));
	return number_put_span_id(number_put_span_id(at, be64toh(halves[0])), be64toh(halves[1]));
}

/* digits × 10^exponent */
struct decimal {
	uint64_t digits;
	int exponent;
};

static unsigned __int128 power_of_five(int exponent)
{
	unsigned __int128 power = 1, square = 5;

	for (; exponent; exponent >>= 1, square *= square)
		if (exponent & 1)
			power *= square;
	return power;
}

/* Of the numbers from `low` to `high`, the one with most zeros at its end, nearest to `value`. */
static struct decimal choose_roundest(uint64_t low, uint64_t value, uint64_t high, int exponent)
{
	uint64_t unit = 1;

	for (; (low + 9) / 10 <= high / 10; low = (low + 9) / 10, high /= 10, exponent++)
		unit *= 10;
	value = (value + unit / 2) / unit;
	return (struct decimal){ value < low ? low : value > high ? high : value, exponent };
}

/*
 * For a value from 1e-13 to 1e15, exact in 128 bits: scales it to 18 or 19 digits, together with
 * the points halfway to its neighbours, between which any number reads back as it.
 */
static struct decimal shorten_ordinary(double value, int precision)
{
	int exponent;
	double fraction = frexp(value, &exponent);
	uint64_t quarters = (uint64_t)(fraction * (double)(UINT64_C(4) << precision));
	int scale = 17 - ((exponent - 1) * 78913 >> 18); /* the factor is log10(2) */
	int shift = precision + 2 - exponent - scale;
	unsigned __int128 factor = power_of_five(scale) << (shift < 0 ? -shift : 0);
	unsigned __int128 low = (quarters - (fraction == 0.5 ? 1 : 2)) * factor;
	unsigned __int128 high = (quarters + 2) * factor;
	bool wins_ties = quarters % 8 == 0;

	shift = shift < 0 ? 0 : shift;
	return choose_roundest((uint64_t)((low - wins_ties) >> shift) + 1,
			       (uint64_t)(quarters * factor >> shift),
			       (uint64_t)((high - !wins_ties) >> shift), -scale);
}

/* The rest go through libc. Only digits are taken from its text, so the locale does not matter. */
static struct decimal shorten_extreme(double value, bool single)
{
	struct decimal decimal = { 0 };
	int fewest = 0, places = DBL_DECIMAL_DIG - 1;
	char text[48], *at;

	while (fewest < places) {
		int middle = (fewest + places) / 2;

		snprintf(text, sizeof(text), "%.*e", middle, value);
		if (single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value)
			places = middle;
		else
			fewest = middle + 1;
	}
	snprintf(text, sizeof(text), "%.*e", places, value);
	for (at = text; *at != 'e'; at++)
		if (*at >= '0' && *at <= '9')
			decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
	decimal.exponent = (int)strtol(at + 1, NULL, 10) - places;
	return decimal;
}

static char *put_zeros(char *at, int count)
{
	return (char *)memset(at, '0', (size_t)count) + count;
}

static char *put_decimal(char *at, struct decimal decimal)
{
	char digits[NUMBER_BOUND];
	size_t count = (size_t)(number_put_unsigned(digits, decimal.digits) - digits);
	int whole = (int)count + decimal.exponent;

	if (whole < -4 || whole > 16) {
		*at++ = digits[0];
		if (count > 1)
			at = put_bytes(PUT(at, "."), digits + 1, count - 1);
		return number_put_signed(PUT(at, "e"), whole - 1);
	}
	if (whole <= 0)
		return put_bytes(put_zeros(PUT(at, "0."), -whole), digits, count);
	if (decimal.exponent >= 0)
		return PUT(put_zeros(put_bytes(at, digits, count), decimal.exponent), ".0");
	at = PUT(put_bytes(at, digits, (size_t)whole), ".");
	return put_bytes(at, digits + whole, count - (size_t)whole);
}

char *number_put_real(char *at, double value, bool single)
{
	if (isnan(value))
		return PUT(at, "NaN");
	if (signbit(value))
		*at++ = '-';
	value = fabs(value);
	if (isinf(value))
		return PUT(at, "Infinity");
	if (value < 1e7 && value == (double)(uint32_t)value)
		return PUT(number_put_unsigned(at, (uint32_t)value), ".0");
	single = single && value <= FLT_MAX && value == (float)value;
	if (value < 1e-13 || value > 1e15)
		return put_decimal(at, shorten_extreme(value, single));
	return put_decimal(at, shorten_ordinary(value, single ? FLT_MANT_DIG : DBL_MANT_DIG));
}
