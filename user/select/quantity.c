/* Times and sizes as users type them. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include <traceprobe/session.h>

#include "support/clock.h"
#include "support/error.h"

#define MOST_DIGITS 19

struct unit {
	const char *names; /* separated by spaces */
	uint64_t scale;
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us µs μs", 1000 },
	{ "ms", NS_PER_MS },
	{ " s sec", NS_PER_S },
	{ "m min", 60 * NS_PER_S },
	{ "h", 3600 * NS_PER_S },
	{ "d", 86400 * NS_PER_S },
	{ 0 },
};

static const struct unit size_units[] = {
	{ " b", 1 },
	{ "k kb kib", UINT64_C(1) << 10 },
	{ "m mb mib", UINT64_C(1) << 20 },
	{ "g gb gib", UINT64_C(1) << 30 },
	{ "t tb tib", UINT64_C(1) << 40 },
	{ 0 },
};

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static uint64_t scale_of(const struct unit *units, const char *text)
{
	size_t size = strcspn(text, " \t\r\n");

	if (*skip_spaces(text + size))
		return 0;
	for (; units->names; units++)
		for (const char *name = units->names; *name; name += *name == ' ') {
			size_t length = strcspn(name, " ");

			if (length == size && !strncasecmp(name, text, size))
				return units->scale;
			name += length;
		}
	return 0;
}

/* In integers, so that "1.1s" is exact and the locale's decimal mark plays no part. */
static int parse(const char *text, const struct unit *units, uint64_t *out)
{
	unsigned __int128 value = 0;
	uint64_t divisor = 1, scale;
	bool in_fraction = false;
	int digits = 0;

	for (text = skip_spaces(text);; text++) {
		if (*text == '.' && !in_fraction) {
			in_fraction = true;
			continue;
		}
		if (!isdigit((unsigned char)*text))
			break;
		if (++digits > MOST_DIGITS)
			return -ERANGE;
		value = value * 10 + (unsigned)(*text - '0');
		divisor *= in_fraction ? 10 : 1;
	}
	scale = scale_of(units, skip_spaces(text));
	if (!digits || !scale)
		return -EINVAL;
	value = value * scale / divisor;
	if (value > INT64_MAX)
		return -ERANGE;
	*out = (uint64_t)value;
	return 0;
}

int traceprobe_parse_time(const char *text, uint64_t *ns, struct traceprobe_error *error)
{
	int result = parse(text, time_units, ns);

	if (result < 0)
		return error_usage(error, "\"%.100s\" is %s: write it like 250us, 10ms, 1.5s or 2m",
				   text, result == -ERANGE ? "too long a time" : "not a time");
	return 0;
}

int traceprobe_parse_size(const char *text, uint64_t *bytes, struct traceprobe_error *error)
{
	int result = parse(text, size_units, bytes);

	if (result < 0)
		return error_usage(error, "\"%.100s\" is %s: write it like 64K, 16M or 1G", text,
				   result == -ERANGE ? "too large a size" : "not a size");
	return 0;
}
