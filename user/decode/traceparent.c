#include "decode/traceparent.h"

#include <endian.h>

#include "decode/span_ids.h"
#include "support/text.h"

/* 00-TRACE-SPAN-FLAGS */
#define TRACE_AT 3
#define SPAN_AT 36
#define FLAGS_AT 53
#define HEADER_SIZE 55

static int hex_digit(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool hex_read(const char *digits, uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		int high = hex_digit(digits[2 * i]), low = hex_digit(digits[2 * i + 1]);

		if (high < 0 || low < 0)
			return false;
		bytes[i] = (uint8_t)(high << 4 | low);
	}
	return true;
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

bool traceparent_parse(struct traceprobe_text text, struct traceparent *header)
{
	struct traceparent found;
	uint8_t version, flags;

	for (; text.size && is_blank(*text.data); text.size--)
		text.data++;
	while (text.size && is_blank(text.data[text.size - 1]))
		text.size--;
	if (text.size < HEADER_SIZE || text.data[TRACE_AT - 1] != '-' ||
	    text.data[SPAN_AT - 1] != '-' || text.data[FLAGS_AT - 1] != '-' ||
	    !hex_read(text.data, &version, 1) || !hex_read(text.data + FLAGS_AT, &flags, 1) ||
	    !hex_read(text.data + TRACE_AT, found.trace_id, sizeof(found.trace_id)) ||
	    !hex_read(text.data + SPAN_AT, (uint8_t *)&found.span_id, sizeof(found.span_id)))
		return false;
	/* Only a later version may have more fields. */
	if (version == 0xff ||
	    (text.size > HEADER_SIZE && (!version || text.data[HEADER_SIZE] != '-')) ||
	    !found.span_id || !trace_id_is_set(found.trace_id))
		return false;
	found.span_id = be64toh(found.span_id);
	*header = found;
	return true;
}

/* Where `mark` next begins, or else the end. */
static const char *find(const char *at, const char *end, struct traceprobe_text mark)
{
	return memmem(at, (size_t)(end - at), mark.data, mark.size) ?: end;
}

static bool comment_read(const char *at, const char *end, struct traceparent *header)
{
	const struct traceprobe_text key = TEXT("traceparent='");
	const char *quote;

	at = find(at, end, key);
	if (at == end)
		return false;
	at += key.size;
	quote = find(at, end, TEXT("'"));
	return quote < end &&
	       traceparent_parse((struct traceprobe_text){ at, (size_t)(quote - at) }, header);
}

bool traceparent_find_in_sql(struct traceprobe_text query, struct traceparent *header)
{
	const char *end = query.data + query.size, *close;

	/* A literal holds what users sent, which must not choose the parent. */
	for (const char *at = query.data; end - at > HEADER_SIZE; at = close + (close < end)) {
		close = at;
		if (*at == '\'' || *at == '"') {
			close = find(at + 1, end, (struct traceprobe_text){ at, 1 });
		} else if (!memcmp(at, "/*", 2) || !memcmp(at, "--", 2)) {
			close = find(at + 2, end, *at == '/' ? TEXT("*/") : TEXT("\n"));
			if (comment_read(at + 2, close, header))
				return true;
			close += *at == '/' && close < end;
		}
	}
	return false;
}
