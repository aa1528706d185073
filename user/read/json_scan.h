/*
 * Scans JSON from an input of any size, a unit at a time: an event, say. A unit is scanned in one
 * buffer, and if that ends too soon, it is scanned again from its mark with more.
 *
 * No library does what traces need of this. They hold NaN, commas before a closing bracket and
 * lists that never close; a bad unit must cost no other; and scanning is most of the time.
 */
#pragma once

#include "read/input.h"
#include "support/array.h"

#define JSON_MAX_DEPTH 100
#define JSON_MAX_VALUE_MIB 16
#define JSON_MAX_UNIT_MIB 24

/* A scalar as it was written, a string without its escapes, or an array or object made compact. */
struct json_value {
	enum {
		VALUE_ABSENT,
		VALUE_NULL,
		VALUE_BOOL,
		VALUE_NUMBER,
		VALUE_STRING,
		VALUE_NESTED
	} type;
	struct traceprobe_text text; /* valid until the next mark */
};

static inline bool json_value_is_true(const struct json_value *value)
{
	return value->type == VALUE_BOOL && *value->text.data == 't';
}

enum json_fault {
	FAULT_NONE,
	FAULT_SYNTAX, /* at `at`; if that is the end, the input is cut there */
	FAULT_DEPTH,
	FAULT_VALUE_SIZE,
	FAULT_UNIT_SIZE,
	FAULT_ROOM,  /* in `texts`; json_retry deals with it */
	FAULT_INPUT, /* the job's error says what */
};

struct json_scanner {
	struct input *input;
	struct traceprobe_error *error;
	ARRAY(char) buffer;
	const char *mark, *at, *end; /* there is a NUL at the end */
	ARRAY(char) texts;	     /* those of the unit that had to be rewritten */
	uint64_t offset;	     /* of the buffer, in the input */
	uint64_t line;		     /* how many end before `counted` */
	size_t counted;		     /* in the buffer */
	enum json_fault fault;
	unsigned depth;
	bool is_first;	/* nothing has followed the latest opening bracket */
	bool is_at_end; /* of the input, the buffer's end */
};

void json_scanner_free(struct json_scanner *scanner);

/* Has at least so many bytes follow `at`, unless the input ends first. Moves the mark there. */
void json_want(struct json_scanner *scanner, size_t size);

/* Skips space and NULs, and sets the mark. Returns the next byte, or EOF. */
int json_mark(struct json_scanner *scanner);

/* After a unit: true if it is to be scanned again, and the scanner is back at its mark. */
bool json_retry(struct json_scanner *scanner);

/* Of the mark, from 1. */
uint64_t json_line(struct json_scanner *scanner);

static inline uint64_t json_offset(const struct json_scanner *scanner)
{
	return scanner->offset + (size_t)(scanner->mark - scanner->buffer.items);
}

/* Skips a value of any size, without checking it. */
void json_skip(struct json_scanner *scanner);

/* Within a unit. After a fault, each of these does nothing and is false. */

/* Enters an array or object with this bracket. False, and no fault, at another value. */
bool json_enter(struct json_scanner *scanner, char bracket);
/* Goes on to its next value or member. False once it has left it. */
bool json_next_item(struct json_scanner *scanner);
bool json_next_key(struct json_scanner *scanner, struct traceprobe_text *key);
/* A key and its colon. */
bool json_key(struct json_scanner *scanner, struct traceprobe_text *key);
bool json_value(struct json_scanner *scanner, struct json_value *value);

/* Gives the strings of a nested value that is an array, and how many. Its text is spoilt. */
uint32_t json_strings(struct traceprobe_text array, struct traceprobe_text *strings, uint32_t most);
