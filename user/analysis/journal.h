/*
 * What happened when, for the questions that can be asked only at the end, such as what went on
 * inside the slowest spans. It is read backwards: spans arrive after everything inside them, so
 * there they come before it. An entry on the tape is
 *
 *	[ [packed event] detail ] interval
 */
#pragma once

#include <string.h>

#include "analysis/tape.h"
#include "decode/packed.h"

/* `subject` is the number of a row of spans, a traceprobe_thread_state, or that of a stack. */
enum interval_kind {
	INTERVAL_SPAN,
	INTERVAL_ASYNC_SPAN,
	INTERVAL_STATE,
	INTERVAL_SAMPLE,
	INTERVAL_WAIT,
};

struct interval {
	uint64_t begin_ns, end_ns;
	uint32_t thread; /* its number */
	uint32_t kind : 3, unfinished : 1, has_detail : 1, subject : 27;
};

/* More of the event. Async spans and waits always have one. */
struct detail {
	uint64_t self_ns, id, span_id, parent_id;
	uint8_t trace_id[16];
	uint32_t packed_size; /* or 0 */
	int32_t waker_tid;
	uint32_t flags, state;
};

/* Where a packed event is. */
struct bookmark {
	uint64_t offset;
	uint32_t size;	 /* 0 if the event was not kept */
	uint32_t thread; /* its number, as the event comes back without it */
};

void journal_add_detail(struct tape *journal, const struct traceprobe_event *event, bool whole);

static inline void journal_add(struct tape *journal, struct interval interval)
{
	struct interval *to = tape_reserve(journal, sizeof(interval));

	if (to) {
		*to = interval;
		journal->used += sizeof(interval);
	}
}

/* The event is valid until the journal is next read. NULL if it was not kept. */
const struct traceprobe_event *journal_read(struct tape *journal, struct bookmark bookmark,
					    struct unpacked *room);

struct cursor {
	struct tape *journal;
	uint64_t offset;
	struct interval interval;
	struct detail detail; /* if the interval has one */
	struct bookmark bookmark;
};

bool cursor_take_detail(struct cursor *cursor);

static inline bool cursor_step_back(struct cursor *cursor)
{
	const struct interval *interval =
		cursor->offset ? tape_read(cursor->journal, cursor->offset -= sizeof(*interval),
					   sizeof(*interval))
			       : NULL;

	if (!interval)
		return false;
	cursor->interval = *interval;
	cursor->bookmark.size = 0;
	return !interval->has_detail || cursor_take_detail(cursor);
}

#define JOURNAL_EACH(name, tape) \
	for (struct cursor name = { .journal = (tape), .offset = tape_size(tape) }; \
	     cursor_step_back(&(name));)
