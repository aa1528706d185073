#include "read/decimal.h"

#include <sys/param.h>

#include "support/text.h"

#define LARGEST_EXPONENT 100000000
#define PLAIN_DIGITS 18 /* so many cannot overflow */

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool take(struct traceprobe_text *text, char character)
{
	if (!text->size || *text->data != character)
		return false;
	text->data++;
	text->size--;
	return true;
}

static inline struct traceprobe_text take_digits(struct traceprobe_text *text)
{
	struct traceprobe_text digits = { text->data, 0 };

	while (digits.size < text->size && is_digit(text->data[digits.size]))
		digits.size++;
	text->data += digits.size;
	text->size -= digits.size;
	return digits;
}

static bool take_exponent(struct traceprobe_text *text, int64_t *exponent)
{
	struct traceprobe_text digits;
	bool negative;

	*exponent = 0;
	if (!take(text, 'e') && !take(text, 'E'))
		return true;
	negative = !take(text, '+') && take(text, '-');
	digits = take_digits(text);
	for (size_t i = 0; i < digits.size; i++)
		*exponent = MIN(*exponent * 10 + digits.data[i] - '0', LARGEST_EXPONENT);
	if (negative)
		*exponent = -*exponent;
	return digits.size;
}

/* The digits of a number run on from its whole part into its fraction, and then are zero. */
static int digit_at(struct traceprobe_text whole, struct traceprobe_text fraction, size_t index)
{
	if (index < whole.size)
		return whole.data[index] - '0';
	return index - whole.size < fraction.size ? fraction.data[index - whole.size] - '0' : 0;
}

/* Nearly every time is a few digits, and then at most three decimals. */
static bool read_plain_time(struct traceprobe_text text, int64_t *ns)
{
	static const int64_t scales[] = { 1000, 100, 10, 1 };
	size_t decimals = 0;
	int64_t value = 0;

	if (!text.size || text.size > PLAIN_DIGITS)
		return false;
	for (size_t i = 0; i < text.size; i++) {
		if (is_digit(text.data[i]))
			value = value * 10 + (text.data[i] - '0');
		else if (text.data[i] == '.' && i && !decimals && i + 1 < text.size)
			decimals = text.size - i - 1;
		else
			return false;
	}
	return decimals <= 3 && !__builtin_mul_overflow(value, scales[decimals], ns);
}

static bool read_any_time(struct traceprobe_text text, int64_t *ns)
{
	bool negative = take(&text, '-');
	struct traceprobe_text whole = take_digits(&text), fraction = { 0 };
	int64_t value = 0, exponent, length;

	if (take(&text, '.'))
		fraction = take_digits(&text);
	if (!take_exponent(&text, &exponent) || !whole.size || text.size)
		return false;
	length = (int64_t)whole.size + exponent + 3;
	for (size_t i = 0; (int64_t)i < length && (value || i < whole.size + fraction.size); i++) {
		if (value >= INT64_MAX / 10)
			return false;
		value = value * 10 + digit_at(whole, fraction, i);
	}
	value += length >= 0 && digit_at(whole, fraction, (size_t)length) >= 5;
	*ns = negative ? -value : value;
	return true;
}

bool decimal_to_ns(struct traceprobe_text text, int64_t *ns)
{
	return read_plain_time(text, ns) || read_any_time(text, ns);
}

bool decimal_to_integer(struct traceprobe_text text, struct traceprobe_arg *arg)
{
	bool negative = take(&text, '-');
	uint64_t value = 0;

	if (!text.size || (*text.data == '0' && (negative || text.size > 1)))
		return false;
	for (size_t i = 0; i < text.size; i++) {
		uint64_t digit = (uint64_t)(text.data[i] - '0');

		if (digit > 9 || (i >= PLAIN_DIGITS && value > (UINT64_MAX - digit) / 10))
			return false;
		value = value * 10 + digit;
	}
	if (negative && value - 1 > INT64_MAX)
		return false;
	arg->type = negative || value <= INT64_MAX ? TRACEPROBE_TYPE_INT : TRACEPROBE_TYPE_UINT;
	arg->value.u = negative ? -value : value;
	return true;
}

bool decimal_to_whole(struct traceprobe_text text, struct traceprobe_arg *arg)
{
	size_t size = text.size;

	while (size && text.data[size - 1] == '0')
		size--;
	if (size && text.data[size - 1] == '.')
		text.size = size - 1;
	return decimal_to_integer(text, arg);
}

bool hex_to_integer(struct traceprobe_text text, uint64_t *value)
{
	if (!text_begins(text, TEXT("0x")) || text.size < 3 || text.size > 18)
		return false;
	*value = 0;
	for (size_t i = 2; i < text.size; i++) {
		int letter = text.data[i] | 0x20;

		if (is_digit(text.data[i]))
			*value = *value << 4 | (uint64_t)(text.data[i] - '0');
		else if (letter >= 'a' && letter <= 'f')
			*value = *value << 4 | (uint64_t)(letter - 'a' + 10);
		else
			return false;
	}
	return true;
}
