#include "write/escape.h"

#include <stdbool.h>
#include <unistr.h>

#include "write/bytes.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define ELLIPSIS "\xe2\x80\xa6"
#define INCOMPLETE (-2) /* from u8_mbtoucr */
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* is_plain for eight bytes: each term sets the top bit of some byte if one is of its kind. */
static inline bool all_plain(uint64_t word)
{
	uint64_t control = word - EACH_BYTE(' ');
	uint64_t delete = word + EACH_BYTE(1);
	uint64_t quote = (word ^ EACH_BYTE('"')) - EACH_BYTE(1);
	uint64_t backslash = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);

	return !((word | control | delete | quote | backslash) & EACH_BYTE(0x80));
}

static char *put_hex_digits(char *at, uint32_t value, int count)
{
	while (count--)
		*at++ = "0123456789abcdef"[(value >> (4 * count)) & 15];
	return at;
}

/* DEL, the C1 controls, and the marks that break a line or reorder what follows them. */
static bool upsets_terminal(ucs4_t code)
{
	return (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static char *put_character(char *at, ucs4_t code, const uint8_t *bytes, size_t size,
			   enum escape_style style)
{
	static const char letters[] = {
		['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'
	};

	if (style == ESCAPE_BINARY)
		return code ? put_bytes(at, bytes, size) : PUT(at, REPLACEMENT);
	if (code < sizeof(letters) && letters[code])
		return put_bytes(PUT(at, "\\"), &letters[code], 1);
	if (code >= ' ' && !(style == ESCAPE_TERMINAL && upsets_terminal(code)))
		return put_bytes(at, bytes, size);
	if (style == ESCAPE_TERMINAL && code < 0x80)
		return put_hex_digits(PUT(at, "\\x"), code, 2);
	return put_hex_digits(PUT(at, "\\u"), code, 4);
}

/* As Unicode advises, one U+FFFD stands for as many bytes as could have begun a character. */
static size_t malformed_size(const uint8_t *bytes, size_t left)
{
	size_t size = 1;
	ucs4_t code;

	while (size < left && u8_mbtoucr(&code, bytes, size + 1) == INCOMPLETE)
		size++;
	return size;
}

static char *put_unusual(char *at, const uint8_t **from, size_t left, enum escape_style style)
{
	const uint8_t *bytes = *from;
	ucs4_t code;
	int size = u8_mbtoucr(&code, bytes, left);

	if (size > 0) {
		*from += size;
		return put_character(at, code, bytes, (size_t)size, style);
	}
	if (style == ESCAPE_TERMINAL) {
		*from += 1;
		return put_hex_digits(PUT(at, "\\x"), *bytes, 2);
	}
	*from += malformed_size(bytes, left);
	return PUT(at, REPLACEMENT);
}

static __attribute__((noinline)) char *put_any(char *at, struct traceprobe_text text,
					       enum escape_style style)
{
	const uint8_t *from = (const uint8_t *)text.data, *end;
	uint64_t word;

	if (!text.size)
		return at;
	for (end = from + text.size; from < end;) {
		for (; end - from >= 8; from += 8) {
			memcpy(&word, from, 8);
			if (!all_plain(word))
				break;
			at = put_bytes(at, &word, 8);
		}
		while (from < end && is_plain(*from))
			*at++ = (char)*from++;
		if (from < end)
			at = put_unusual(at, &from, (size_t)(end - from), style);
	}
	return at;
}

/* Most names and keys are plain and fit in two words, which may overlap. */
char *escape_put(char *at, struct traceprobe_text text, enum escape_style style)
{
	uint64_t first, last;
	uint32_t halves[2];

	if (text.size >= 8 && text.size <= 16) {
		memcpy(&first, text.data, 8);
		memcpy(&last, text.data + text.size - 8, 8);
		if (all_plain(first) && all_plain(last))
			return put_bytes(put_bytes(at, &first, 8) + text.size - 16, &last, 8);
	} else if (text.size >= 4 && text.size < 8) {
		memcpy(&halves[0], text.data, 4);
		memcpy(&halves[1], text.data + text.size - 4, 4);
		if (all_plain((uint64_t)halves[0] << 32 | halves[1]))
			return put_bytes(put_bytes(at, &halves[0], 4) + text.size - 8, &halves[1],
					 4);
	}
	return put_any(at, text, style);
}

char *escape_put_cut(char *at, struct traceprobe_text text, enum escape_style style)
{
	ucs4_t code;

	for (size_t back = 1; back <= 3 && back <= text.size; back++) {
		const uint8_t *start = (const uint8_t *)text.data + text.size - back;

		if (u8_mbtoucr(&code, start, back) == INCOMPLETE) {
			text.size -= back;
			break;
		}
	}
	return PUT(escape_put(at, text, style), ELLIPSIS);
}

char *escape_put_json_value(char *at, struct traceprobe_text json)
{
	char *end = escape_put(at, json, ESCAPE_BINARY);

	/* Valid JSON has controls only as white space. */
	for (; at < end; at++)
		if ((uint8_t)*at < ' ')
			*at = ' ';
	return end;
}
