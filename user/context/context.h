/*
 * Kernel context: the categories kernel.sched, kernel.syscall and kernel.cpu. Their hooks run for
 * every task on the machine, so each part is hooked only while it is wanted. The tracker makes all
 * these calls, with its lock held.
 */
#pragma once

#include "attach/target.h"

typedef ARRAY(struct bpf_link *) context_links;

struct context {
	struct targets *targets;
	struct context_bpf *skeleton; /* NULL until a part is first wanted */
	context_links enrolment;      /* needed by every part */
	struct context_part {
		const struct category *category;
		context_links links;
		bool is_defined;
	} parts[CONTROL_PARTS];
	bool states_found; /* since kernel.sched last came on */
	uint64_t stack_hz;
};

/* Makes the categories. Whatever it returns, the context needs context_end. */
int context_init(struct context *context, struct targets *targets, struct traceprobe_error *error);

/* Before the catalog's switch: hooks what is wanted. After it: unhooks what is not. */
int context_extend(struct context *context, struct traceprobe_error *error);
void context_settle(struct context *context);

void context_end(struct context *context);
