#include "read/json_scan.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistr.h>

#include "support/cleanup.h"
#include "support/text.h"
#include "write/escape.h"

#define MIB(count) ((size_t)(count) << 20)

void json_scanner_free(struct json_scanner *scanner)
{
	free(scanner->buffer.items);
	free(scanner->texts.items);
}

uint64_t json_line(struct json_scanner *scanner)
{
	const char *at = scanner->buffer.items + scanner->counted;

	for (; (at = memchr(at, '\n', (size_t)(scanner->mark - at))); at++)
		scanner->line++;
	scanner->counted = (size_t)(scanner->mark - scanner->buffer.items);
	return scanner->line + 1;
}

static bool fail(struct json_scanner *scanner, enum json_fault fault)
{
	scanner->fault = scanner->fault ?: fault;
	return false;
}

static void input_fail(struct json_scanner *scanner)
{
	scanner->fault = FAULT_INPUT;
	scanner->is_at_end = true;
}

/* Drops what is before the mark, goes back to that, and reads until so many bytes follow it. */
static void refill(struct json_scanner *scanner, size_t wanted)
{
	size_t count = 0;

	if (scanner->mark) {
		json_line(scanner);
		scanner->offset += TAKE(scanner->counted, 0);
		count = (size_t)(scanner->end - scanner->mark);
		memmove(scanner->buffer.items, scanner->mark, count);
	}
	while (count < wanted && !scanner->is_at_end) {
		const char *text;
		long size = input_read_text(scanner->input, &text);

		if (size > 0 && !ARRAY_RESERVE(scanner->buffer, count + (size_t)size + 1))
			size = error_no_memory(scanner->error);
		if (size < 0)
			input_fail(scanner);
		else if (size)
			count = (size_t)((char *)mempcpy(scanner->buffer.items + count, text,
							 (size_t)size) -
					 scanner->buffer.items);
		scanner->is_at_end |= !size;
	}
	if (!ARRAY_RESERVE(scanner->buffer, 1)) {
		error_no_memory(scanner->error);
		input_fail(scanner);
		return;
	}
	scanner->buffer.items[count] = 0;
	scanner->mark = scanner->at = scanner->buffer.items;
	scanner->end = scanner->buffer.items + count;
}

void json_want(struct json_scanner *scanner, size_t size)
{
	scanner->mark = scanner->at;
	if ((size_t)(scanner->end - scanner->at) < size && !scanner->is_at_end)
		refill(scanner, size);
}

static inline bool is_space(char character)
{
	return (uint8_t)character <= ' ' &&
	       (character == ' ' || character == '\n' || character == '\r' || character == '\t');
}

static inline char peek(struct json_scanner *scanner)
{
	const char *at = scanner->at;

	while (is_space(*at))
		at++;
	scanner->at = at;
	return *at;
}

int json_mark(struct json_scanner *scanner)
{
	scanner->fault = scanner->fault == FAULT_INPUT ? FAULT_INPUT : FAULT_NONE;
	scanner->texts.count = 0;
	for (json_want(scanner, 1); scanner->at != scanner->end && !scanner->fault;
	     json_want(scanner, 1)) {
		if (peek(scanner))
			return (uint8_t) * (scanner->mark = scanner->at);
		scanner->at += scanner->at < scanner->end;
	}
	return EOF;
}

bool json_retry(struct json_scanner *scanner)
{
	size_t size = (size_t)(scanner->at - scanner->mark);

	if (scanner->fault == FAULT_ROOM) {
		scanner->fault = FAULT_NONE;
		scanner->at = scanner->mark;
		if (scanner->texts.capacity >= MIB(JSON_MAX_UNIT_MIB))
			return fail(scanner, FAULT_VALUE_SIZE);
		if (!ARRAY_RESERVE(scanner->texts, MAX(2 * scanner->texts.capacity, 4096))) {
			error_no_memory(scanner->error);
			input_fail(scanner);
		}
	} else if (scanner->at != scanner->end || scanner->is_at_end ||
		   scanner->fault > FAULT_SYNTAX) {
		return false;
	} else if (size > MIB(JSON_MAX_UNIT_MIB)) {
		scanner->fault = FAULT_UNIT_SIZE;
	} else {
		scanner->fault = FAULT_NONE;
		refill(scanner, MIN(2 * size, MIB(JSON_MAX_UNIT_MIB)) + 1);
	}
	scanner->texts.count = 0;
	return !scanner->fault;
}

void json_skip(struct json_scanner *scanner)
{
	bool in_string = false;
	size_t depth = 0;

	for (json_want(scanner, 2); scanner->at < scanner->end; json_want(scanner, 2)) {
		char next = *scanner->at;

		if (!in_string && !depth && (next == ',' || next == '}' || next == ']'))
			return;
		scanner->at += next == '\\' && scanner->end - scanner->at > 1 ? 2 : 1;
		in_string ^= next == '"';
		if (!in_string)
			depth += (size_t)((next == '{' || next == '[') -
					  (next == '}' || next == ']'));
	}
}

/* Room for more of the unit's texts, or NULL. */
static char *texts_room(struct json_scanner *scanner, size_t size)
{
	if (size < scanner->texts.capacity - scanner->texts.count)
		return scanner->texts.items + scanner->texts.count;
	fail(scanner, FAULT_ROOM);
	return NULL;
}

static bool hex4_read(const char *at, uint16_t *unit)
{
	*unit = 0;
	for (int i = 0; i < 4; i++) {
		const char *digits = "0123456789abcdef";
		const char *digit = at[i] >= '0' ? strchr(digits, at[i] | 0x20) : NULL;

		if (!digit)
			return false;
		*unit = (uint16_t)(*unit << 4 | (digit - digits));
	}
	return true;
}

/* A backslash that begins no escape stands for itself, as in a Windows path. `to` may be `at`. */
static char *unescape(char *to, const char *at, const char *end)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

	while (at < end) {
		const char *letter = *at == '\\' ? strchr(letters, at[1]) : NULL;
		uint16_t units[2] = { 0 };
		ucs4_t point;

		if (letter) {
			*to++ = meanings[letter - letters];
			at += 2;
		} else if (*at == '\\' && at[1] == 'u' && hex4_read(at + 2, &units[0])) {
			size_t count = 1 + (at[6] == '\\' && at[7] == 'u' &&
					    hex4_read(at + 8, &units[1]) &&
					    units[0] >> 10 == 0x36 && units[1] >> 10 == 0x37);

			u16_mbtouc(&point, units, count);
			to += u8_uctomb((uint8_t *)to, point, 4);
			at += 6 * count;
		} else {
			*to++ = *at++;
		}
	}
	return to;
}

/* As it was written, without its quotes. A line's end is no part of one: the quote is missing. */
static inline bool string_find(struct json_scanner *scanner, struct traceprobe_text *text,
			       bool *has_escapes)
{
	static const bool stops[256] = { [0] = true, ['\n'] = true, ['"'] = true, ['\\'] = true };
	const char *at = scanner->at + 1;

	text->data = at;
	for (*has_escapes = false;; at += at[1] ? 2 : 1) {
		while (!stops[(uint8_t)*at])
			at++;
		if (*at != '\\')
			break;
		*has_escapes = true;
	}
	text->size = (size_t)(at - text->data);
	scanner->at = at + (*at == '"');
	if (text->size > MIB(JSON_MAX_VALUE_MIB))
		return fail(scanner, FAULT_VALUE_SIZE);
	return *at == '"' || fail(scanner, FAULT_SYNTAX);
}

static inline bool string_scan(struct json_scanner *scanner, struct traceprobe_text *text)
{
	bool has_escapes;
	char *to;

	if (!string_find(scanner, text, &has_escapes))
		return false;
	if (!has_escapes)
		return true;
	to = texts_room(scanner, text->size);
	if (!to)
		return false;
	*text = (struct traceprobe_text){
		to, (size_t)(unescape(to, text->data, text->data + text->size) - to)
	};
	scanner->texts.count += text->size;
	return true;
}

static bool word_scan(struct json_scanner *scanner, const char *word)
{
	for (; *word && (*scanner->at | 0x20) == *word; word++)
		scanner->at++;
	return !*word || fail(scanner, FAULT_SYNTAX);
}

static inline bool digits_scan(struct json_scanner *scanner)
{
	const char *at = scanner->at;

	while (*at >= '0' && *at <= '9')
		at++;
	return TAKE(scanner->at, at) < at || fail(scanner, FAULT_SYNTAX);
}

/* Python writes NaN and Infinity bare, and printf nan and inf. */
static inline __attribute__((always_inline)) bool number_scan(struct json_scanner *scanner)
{
	scanner->at += *scanner->at == '-';
	if ((*scanner->at | 0x20) == 'n')
		return word_scan(scanner, "nan");
	if ((*scanner->at | 0x20) == 'i')
		return word_scan(scanner, "inf") &&
		       (*scanner->at != 'i' || word_scan(scanner, "inity"));
	if (*scanner->at == '0')
		scanner->at++;
	else if (!digits_scan(scanner))
		return false;
	if (*scanner->at == '.' && (scanner->at++, !digits_scan(scanner)))
		return false;
	if ((*scanner->at | 0x20) != 'e')
		return true;
	scanner->at++;
	scanner->at += *scanner->at == '+' || *scanner->at == '-';
	return digits_scan(scanner);
}

/* Any value that is no string, array or object. */
static inline __attribute__((always_inline)) bool scalar_scan(struct json_scanner *scanner,
							      struct json_value *value)
{
	const char *start = scanner->at;

	if (*start == 't' || *start == 'f') {
		*value = (struct json_value){ VALUE_BOOL,
					      *start == 't' ? TEXT("true") : TEXT("false") };
		return word_scan(scanner, value->text.data);
	}
	if (*start == 'n' && start[1] == 'u') {
		*value = (struct json_value){ VALUE_NULL, TEXT("null") };
		return word_scan(scanner, value->text.data);
	}
	if (!number_scan(scanner))
		return false;
	*value = (struct json_value){ VALUE_NUMBER, { start, (size_t)(scanner->at - start) } };
	return true;
}

bool json_enter(struct json_scanner *scanner, char bracket)
{
	if (scanner->fault || peek(scanner) != bracket)
		return false;
	scanner->at++;
	scanner->is_first = true;
	return ++scanner->depth <= JSON_MAX_DEPTH || fail(scanner, FAULT_DEPTH);
}

static inline bool next_before(struct json_scanner *scanner, char closer)
{
	bool may_go_on = TAKE(scanner->is_first, false);

	if (scanner->fault)
		return false;
	if (!may_go_on && peek(scanner) == ',') {
		scanner->at++;
		may_go_on = true;
	}
	if (peek(scanner) != closer)
		return may_go_on || fail(scanner, FAULT_SYNTAX);
	scanner->at++;
	scanner->depth--;
	return false;
}

bool json_next_item(struct json_scanner *scanner)
{
	return next_before(scanner, ']');
}

static inline bool colon_scan(struct json_scanner *scanner)
{
	if (peek(scanner) != ':')
		return fail(scanner, FAULT_SYNTAX);
	scanner->at++;
	return true;
}

bool json_key(struct json_scanner *scanner, struct traceprobe_text *key)
{
	if (peek(scanner) != '"')
		return fail(scanner, FAULT_SYNTAX);
	return string_scan(scanner, key) && colon_scan(scanner);
}

bool json_next_key(struct json_scanner *scanner, struct traceprobe_text *key)
{
	const char *start = scanner->at + !scanner->is_first + 1, *at = start;

	/* Nearly every key is a word, with no space around it. */
	if (!scanner->fault && (scanner->is_first || *scanner->at == ',') && start[-1] == '"') {
		while (*at >= '_')
			at++;
		if (*at == '"' && at[1] == ':') {
			*key = (struct traceprobe_text){ start, (size_t)(at - start) };
			scanner->at = at + 2;
			scanner->is_first = false;
			return true;
		}
	}
	return next_before(scanner, '}') && json_key(scanner, key);
}

static void texts_add(struct json_scanner *scanner, struct traceprobe_text text)
{
	char *to = texts_room(scanner, text.size);

	if (to)
		scanner->texts.count =
			(size_t)((char *)mempcpy(to, text.data, text.size) - scanner->texts.items);
}

/* Writers pass a nested value on as it is, so what we only put up with is made strict here. */
static void string_compact(struct json_scanner *scanner)
{
	struct traceprobe_text text;
	size_t growth = 1;
	bool has_escapes;
	char *to, *plain;

	if (peek(scanner) != '"')
		fail(scanner, FAULT_SYNTAX);
	if (scanner->fault || !string_find(scanner, &text, &has_escapes))
		return;
	for (size_t i = 0; i < text.size; i++)
		growth += (uint8_t)text.data[i] < ' ' || text.data[i] & 0x80 || text.data[i] == '\\'
				  ? ESCAPE_GROWTH
				  : 0;
	to = texts_room(scanner, (has_escapes ? 2 : 1) * text.size + growth + 64);
	if (!to)
		return;
	if (has_escapes) {
		plain = to + text.size + growth + 64;
		text = (struct traceprobe_text){
			plain, (size_t)(unescape(plain, text.data, text.data + text.size) - plain)
		};
	}
	*to++ = '"';
	to = escape_put(to, text, ESCAPE_JSON);
	*to++ = '"';
	scanner->texts.count = (size_t)(to - scanner->texts.items);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_MAX_DEPTH
__attribute__((noinline)) static void value_compact(struct json_scanner *scanner)
{
	bool is_object = json_enter(scanner, '{');
	struct json_value value;

	if (is_object || json_enter(scanner, '[')) {
		texts_add(scanner, is_object ? TEXT("{") : TEXT("["));
		for (size_t i = 0; next_before(scanner, is_object ? '}' : ']'); i++) {
			texts_add(scanner, i ? TEXT(",") : TEXT(""));
			if (is_object) {
				string_compact(scanner);
				if (!scanner->fault && colon_scan(scanner))
					texts_add(scanner, TEXT(":"));
			}
			value_compact(scanner);
		}
		texts_add(scanner, is_object ? TEXT("}") : TEXT("]"));
	} else if (!scanner->fault && *scanner->at == '"') {
		string_compact(scanner);
	} else if (!scanner->fault && scalar_scan(scanner, &value)) {
		bool is_word =
			value.type == VALUE_NUMBER && value.text.data[value.text.size - 1] > '9';

		texts_add(scanner, is_word ? TEXT("\"") : TEXT(""));
		texts_add(scanner, value.text);
		texts_add(scanner, is_word ? TEXT("\"") : TEXT(""));
	}
}

bool json_value(struct json_scanner *scanner, struct json_value *value)
{
	size_t start = scanner->texts.count;
	char first = peek(scanner);

	if (scanner->fault)
		return false;
	value->type = VALUE_STRING;
	if (first == '"')
		return string_scan(scanner, &value->text);
	if (first != '{' && first != '[')
		return scalar_scan(scanner, value);
	value_compact(scanner);
	if (scanner->fault)
		return false;
	*value = (struct json_value){
		VALUE_NESTED, { scanner->texts.items + start, scanner->texts.count - start }
	};
	return value->text.size <= MIB(JSON_MAX_VALUE_MIB) || fail(scanner, FAULT_VALUE_SIZE);
}

uint32_t json_strings(struct traceprobe_text array, struct traceprobe_text *strings, uint32_t most)
{
	struct json_scanner scanner = { .at = array.data };
	uint32_t count = 0;
	bool has_escapes;

	if (!json_enter(&scanner, '['))
		return 0;
	for (; count < most && json_next_item(&scanner) && *scanner.at == '"'; count++) {
		struct traceprobe_text *text = &strings[count];

		string_find(&scanner, text, &has_escapes);
		if (has_escapes)
			text->size = (size_t)(unescape((char *)text->data, text->data,
						       text->data + text->size) -
					      text->data);
	}
	return count;
}
