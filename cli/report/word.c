#include "report/word.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "clock.h"

__attribute__((format(printf, 1, 2))) static struct word word_of(const char *format, ...)
{
	struct word word;
	va_list args;

	va_start(args, format);
	vsnprintf(word.text, sizeof(word.text), format, args);
	va_end(args);
	return word;
}

static struct word round_duration(uint64_t ns, bool up)
{
	static const struct {
		const char *name;
		double in_next;
	} units[] = { { "ns", 1000 }, { "us", 1000 }, { "ms", 1000 },
		      { "s", 60 },    { "m", 60 },    { "h", 0 } };
	double value = (double)ns;
	size_t unit = 0;
	int places;

	for (; value >= 999.5 && units[unit].in_next; unit++)
		value /= units[unit].in_next;
	places = unit ? (value < 99.95) + (value < 9.995) : 0;
	if (up && ns)
		value = ceil(value * pow(10, places) - 1e-9) / pow(10, places);
	return word_of("%.*f%s", places, value, units[unit].name);
}

struct word word_of_duration(uint64_t ns)
{
	return round_duration(ns, false);
}

struct word word_of_duration_up(uint64_t ns)
{
	return round_duration(ns, true);
}

struct word word_of_moment(uint64_t ns)
{
	return word_of("%" PRIu64 ".%06" PRIu64 "s", ns / NS_PER_S, ns % NS_PER_S / 1000);
}

struct word word_of_count(uint64_t count)
{
	struct word digits = word_of("%" PRIu64, count), word = { "" };
	char *to = word.text;

	for (size_t left = strlen(digits.text), i = 0; left; left--) {
		*to++ = digits.text[i++];
		if (left > 1 && left % 3 == 1)
			*to++ = ',';
	}
	return word;
}

struct word word_of_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100 * (double)part / (double)whole : 0;

	return part && percent < 1 ? word_of("<1%%") : word_of("%.0f%%", percent);
}

struct word word_of_value(const struct traceprobe_arg *arg)
{
	switch (arg->type) {
	case TRACEPROBE_TYPE_INT:
		return word_of("%" PRId64, arg->value.i);
	case TRACEPROBE_TYPE_UINT:
		return word_of("%" PRIu64, arg->value.u);
	case TRACEPROBE_TYPE_BOOL:
		return word_of("%s", arg->value.u ? "true" : "false");
	case TRACEPROBE_TYPE_FLOAT:
		return word_of("%.*g", FLT_DIG, arg->value.d);
	case TRACEPROBE_TYPE_DOUBLE:
		return word_of("%.*g", DBL_DIG, arg->value.d);
	case TRACEPROBE_TYPE_POINTER:
		return word_of("0x%" PRIx64, arg->value.u);
	case TRACEPROBE_TYPE_NULL:
		return word_of("null");
	default:
		return word_of("<unreadable>");
	}
}

struct word word_of_trace_id(const uint8_t id[16])
{
	struct word word;

	for (size_t i = 0; i < 16; i++)
		snprintf(word.text + 2 * i, 3, "%02x", id[i]);
	return word;
}
