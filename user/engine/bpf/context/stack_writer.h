/* Puts samples and waits in the spool. Each frame's name is written once, and then has an id. */
#pragma once

#include <control_context.h>

#include "collect/spool.h"
#include "support/intern.h"
#include "symbolize/symbolizer.h"

/* One for a whole stream, zeroed but for its spool. */
struct stack_writer {
	struct spool *spool;
	struct intern names;
};

struct stack_ids {
	uint32_t count;
	bool is_cut;
	uint32_t ids[RECORD_STACK_MAX_FRAMES];
};

void stack_writer_number(struct stack_writer *writer, const struct named_stack *stack,
			 struct stack_ids *ids);

/* These fill in the record's type, size and counts. `waker` may be NULL. */
void stack_write_sample(struct stack_writer *writer, const struct record_stack *record,
			const struct stack_ids *ids);
void stack_write_wait(struct stack_writer *writer, const struct record_wait *record,
		      const struct stack_ids *ids, const struct stack_ids *waker,
		      const struct call_fields *fields);
