#include "analysis/normalize.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define SHORTEST_HEX_ID 8
#define SHORTEST_MIXED_ID 16
#define SHORTEST_SUFFIX 4 /* of digits, so that "sha256" stays and "user1234" does not */

struct scan {
	const char *at, *end;
	char *start, *to;
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_hex(char c)
{
	return is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'f');
}

static bool is_alphanumeric(char c)
{
	return is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c & 0x80;
}

static bool is_identifier(char c)
{
	return is_alphanumeric(c) || c == '_';
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static char peek(const struct scan *scan, size_t ahead)
{
	return (char)(ahead < (size_t)(scan->end - scan->at) ? scan->at[ahead] : 0);
}

/* Where the run of such characters from `ahead` on ends. */
static size_t skip(const struct scan *scan, size_t ahead, bool (*belongs)(char))
{
	while (belongs(peek(scan, ahead)))
		ahead++;
	return ahead;
}

/* What was written last before `to`, or 0. */
static char behind(const struct scan *scan, const char *to)
{
	return (char)(to > scan->start ? to[-1] : 0);
}

static char *trim(const struct scan *scan, char *to)
{
	while (is_one_of(behind(scan, to), " \t\r\n"))
		to--;
	return to;
}

static void keep(struct scan *scan, size_t size)
{
	scan->to = mempcpy(scan->to, scan->at, size);
	scan->at += size;
}

/* Whether what was written before `to` ends in "IN (?,". */
static bool continues_list(const struct scan *scan, char *to)
{
	for (const char *mark = ",?("; *mark; mark++, to--) {
		to = trim(scan, to);
		if (behind(scan, to) != *mark)
			return false;
	}
	to = trim(scan, to);
	return to - scan->start >= 2 && !strncasecmp(to - 2, "in", 2) &&
	       !is_identifier(behind(scan, to - 2));
}

static void replace(struct scan *scan, size_t size)
{
	scan->at += size;
	if (continues_list(scan, scan->to))
		scan->to = trim(scan, scan->to) - 1;
	else
		*scan->to++ = '?';
}

/* With both quotes. One that is never closed runs to the end, as in a string that was cut. */
static size_t size_of_quoted(const struct scan *scan)
{
	size_t left = (size_t)(scan->end - scan->at);

	for (size_t i = 1; i < left; i++) {
		if (scan->at[i] == *scan->at && peek(scan, i + 1) != *scan->at)
			return i + 1;
		i += scan->at[i] == *scan->at || scan->at[i] == '\\';
	}
	return left;
}

/* In SQL, "users" is a name and no literal, unless something is compared with it. */
static void take_double_quoted(struct scan *scan)
{
	size_t size = size_of_quoted(scan);
	bool is_name = !is_digit(peek(scan, 1)) && skip(scan, 1, is_identifier) == size - 1;
	bool is_compared =
		is_one_of(behind(scan, trim(scan, scan->to)), "=<>:") && peek(scan, size) != '.';

	(is_name && !is_compared ? keep : replace)(scan, size);
}

static size_t size_of_uuid(const struct scan *scan)
{
	static const char form[] = "00000000-0000-0000-0000-000000000000";

	for (size_t i = 0; form[i]; i++)
		if (form[i] == '-' ? peek(scan, i) != '-' : !is_hex(peek(scan, i)))
			return 0;
	return strlen(form);
}

/* 0 unless a whole word is a number: 12, 1.5e-3, 0x1f or 10.0.0.1. */
static size_t size_of_number(const struct scan *scan)
{
	size_t size = skip(scan, 0, is_digit);

	if (size == 1 && *scan->at == '0' && peek(scan, 1) == 'x')
		size = skip(scan, 2, is_hex);
	while (size && peek(scan, size) == '.' && is_digit(peek(scan, size + 1)))
		size = skip(scan, size + 1, is_digit);
	if (size && is_one_of(peek(scan, size), "eE")) {
		size_t digits = size + 1 + is_one_of(peek(scan, size + 1), "+-");

		size = is_digit(peek(scan, digits)) ? skip(scan, digits, is_digit) : size;
	}
	return is_alphanumeric(peek(scan, size)) ? 0 : size;
}

static bool is_id(const struct scan *scan, size_t size)
{
	size_t digits = 0;

	for (size_t i = 0; i < size; i++)
		digits += is_digit(scan->at[i]);
	if (skip(scan, 0, is_hex) == size)
		return size >= SHORTEST_HEX_ID;
	return size >= SHORTEST_MIXED_ID && digits > 2;
}

static void take_word(struct scan *scan)
{
	size_t size = skip(scan, 0, is_alphanumeric), stem = size;
	size_t literal = size_of_uuid(scan) ?: size_of_number(scan);
	char before = behind(scan, scan->to);

	while (stem && is_digit(scan->at[stem - 1]))
		stem--;
	if (before == '$' && !stem) { /* a parameter of a prepared statement */
		keep(scan, size);
	} else if (literal || is_id(scan, size)) {
		scan->to -= before == '-' && is_one_of(behind(scan, scan->to - 1), " =<>(,+*");
		replace(scan, literal ?: size);
	} else if (size == 1 && is_one_of(*scan->at, "EeNnXxBb") && peek(scan, 1) == '\'') {
		scan->at++;
		replace(scan, size_of_quoted(scan));
	} else if (size - stem >= SHORTEST_SUFFIX) {
		keep(scan, stem);
		replace(scan, size - stem);
	} else {
		keep(scan, size);
	}
}

size_t normalize(struct traceprobe_text text, char *to)
{
	struct scan scan = { text.data, text.data + text.size, to, to };

	while (scan.at < scan.end) {
		if (is_alphanumeric(*scan.at))
			take_word(&scan);
		else if (*scan.at == '\'' && !is_alphanumeric(behind(&scan, scan.to)))
			replace(&scan, size_of_quoted(&scan));
		else if (*scan.at == '"')
			take_double_quoted(&scan);
		else
			keep(&scan, 1);
	}
	return (size_t)(scan.to - to);
}
