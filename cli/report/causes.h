/* Where the time went, as lines that begin at `indent`. What was not recorded takes no line. */
#pragma once

#include "analysis/wakers.h"
#include "report/screen.h"

/* Where these lines begin, after a duration. */
#define CAUSES_INDENT 9

/* "on CPU", "waiting for a CPU", "asleep" or "blocked". */
const char *causes_state_name(enum traceprobe_thread_state state);

/* These two go on with the current line. */
void causes_put_states(const uint64_t state_ns[THREAD_STATES], uint64_t duration_ns, size_t indent,
		       struct screen *screen);
void causes_put_wait_args(const struct wait *wait, size_t indent, struct screen *screen);

void causes_print_stack(const char *label, const struct stack *stack, size_t indent,
			struct screen *screen);

/* With its stack, and the chain of threads that ended the longest. */
void causes_print_waits(const struct cause *cause, size_t indent, struct screen *screen);

/* Whether it is worth a line, among causes of that much time. */
bool causes_is_notable(const struct cause *cause, uint64_t duration_ns);

/* States, system calls, functions and waits. */
void causes_print(const struct causes *causes, uint64_t duration_ns, size_t indent,
		  struct screen *screen);

/* A line of the largest few spans in it. */
void causes_print_spans(const struct causes *causes, uint64_t duration_ns, size_t indent,
			struct screen *screen);
