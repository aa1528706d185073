/* The layout of capture (.tpr) files, which docs/capture-format.md describes. */
#pragma once

#include <record.h>

#include "decode/sink.h"

#define CAPTURE_MAGIC "\x89TPR\r\n\x1a\n"
#define CAPTURE_MAGIC_SIZE 8

struct capture_header {
	char magic[CAPTURE_MAGIC_SIZE];
	uint32_t version;
	uint32_t unused;
};

/* Zeros, unless writing failed. Then it counts the session's events and losses. */
struct capture_due {
	uint64_t count, negative;
};

#define CAPTURE_MAX_BLOCK (2 * RECORD_MAX_SIZE)

/* The next bytes of the record stream follow. A block need not end where a record does. */
struct capture_block {
	uint32_t size : 31;
	uint32_t parity : 1; /* of the size, which must be trusted before the checksum can be */
	uint32_t checksum;
};

/* What goes before these bytes. */
struct capture_block capture_block(const void *bytes, size_t size);

/* How a file begins. More blocks follow. */
struct capture_start {
	struct capture_header header;
	struct capture_due due;
	struct capture_block block;
	struct record_session session;
};

struct capture_start capture_start(const struct record_session *session);

/* The SESSION record that says what the summary does. */
struct record_session capture_session(const struct trace_summary *summary);
