/* Makes events of the records of the kernel.* categories. */
#pragma once

#include <record_context.h>

#include "decode/timeline.h"

static inline bool record_is_context(unsigned type)
{
	return type == RECORD_STATE || type == RECORD_SAMPLE ||
	       (type >= RECORD_FIRST_CONTEXT && type <= RECORD_LAST_CONTEXT);
}

/* False if the record is malformed. */
bool context_take(struct timeline *timeline, const struct site_table *sites,
		  const struct record_stamp *record, uint64_t time);

/* Delivers the thread's state as far as `time`, and leaves it open. */
void state_peek(struct timeline *timeline, const struct thread *thread, uint64_t time);

/* Likewise the programs that are running. */
void context_peek(struct timeline *timeline, uint64_t time);

/* Ends what is open in a category that has gone off; with -1, the programs at the trace's end. */
void context_cut(struct timeline *timeline, int64_t category, uint64_t time);

void context_free(struct timeline *timeline);
