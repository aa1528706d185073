/*
 * A stack of intervals that spills to a file with no name, so that memory stays flat. Spans arrive
 * after everything inside them; popped from here, they come before it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum interval_kind {
	INTERVAL_SPAN,	     /* `subject` is the number of a span name */
	INTERVAL_UNFINISHED, /* the same */
	INTERVAL_STATE,	     /* a traceprobe_thread_state */
	INTERVAL_SAMPLE,     /* the number of the innermost function */
};

struct interval {
	uint64_t begin_ns, end_ns;
	uint32_t thread;
	uint32_t kind : 2, subject : 30;
};

#define JOURNAL_BLOCK 65536

/* A zeroed one is empty. */
struct journal {
	struct interval block[JOURNAL_BLOCK];
	uint32_t count;
	uint64_t spilled_blocks;
	int fd;
	bool has_file;
	int errnum; /* of the first failure; intervals are missing after one */
};

/* The folder that the file is in. */
const char *journal_folder(void);

void journal_spill(struct journal *journal);
bool journal_refill(struct journal *journal);
void journal_close(struct journal *journal);

static inline void journal_push(struct journal *journal, struct interval interval)
{
	if (journal->count == JOURNAL_BLOCK)
		journal_spill(journal);
	journal->block[journal->count++] = interval;
}

/* NULL when there is no more. */
static inline const struct interval *journal_pop(struct journal *journal)
{
	return journal->count || journal_refill(journal) ? &journal->block[--journal->count] : NULL;
}
