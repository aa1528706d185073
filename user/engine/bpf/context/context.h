/*
 * Kernel context: the categories kernel.sched, kernel.syscall and kernel.cpu. Their hooks run for
 * every task on the machine, so each category is hooked only while it is wanted. The tracker makes
 * all these calls, with its lock held.
 */
#pragma once

#include "engine/bpf/programs.h"
#include "engine/engine.h"

typedef ARRAY(struct bpf_link *) context_links;

struct context {
	struct programs *programs;
	struct catalog *catalog;
	const struct warnings *warnings;
	struct context_bpf *skeleton; /* NULL until a category is first wanted */
	context_links enrolment;      /* needed by every category */
	struct context_category {
		const struct category *category;
		context_links links;
		bool is_defined;
	} categories[KERNEL_CATEGORIES];
	bool states_found;	 /* since kernel.sched last came on */
	struct sampler *sampler; /* while kernel.cpu is hooked */
	uint64_t stack_hz;
};

/* Makes the categories. Whatever it returns, the context needs context_end. */
int context_init(struct context *context, struct engine_host *host, struct programs *programs,
		 struct traceprobe_error *error);

/* Before the catalog's switch: hooks what is wanted. After it: unhooks what is not. */
int context_extend(struct context *context, struct traceprobe_error *error);
void context_settle(struct context *context);

/* Hears of each request, before its gate is opened. */
void context_note(struct context *context, const struct request *request);

void context_end(struct context *context);
