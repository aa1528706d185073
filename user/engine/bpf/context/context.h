/*
 * Kernel context: the kernel.* categories. Their hooks run for every task on the machine, so each
 * is hooked only while it is wanted. The tracker makes all these calls, with its lock held.
 */
#pragma once

#include "engine/bpf/context/hooks.h"
#include "engine/bpf/context/snapshot_reader.h"
#include "engine/engine.h"

struct context {
	struct catalog *catalog;
	const struct warnings *warnings;
	struct context_category {
		const struct category *category;
		bool is_defined;
	} categories[KERNEL_CATEGORIES];
	struct hooks hooks;
	unsigned sets_on; /* a bit for each set of hooks, as of the latest switch */
	size_t queue_room;
	struct stack_writer writer;
	struct snapshot_reader *reader; /* while stacks are taken */
};

/* Makes the categories. Whatever it returns, the context needs context_end. */
int context_init(struct context *context, struct engine_host *host, struct programs *programs,
		 struct traceprobe_error *error);

/* Whether the filters name nothing but these categories. */
bool context_is_selected_alone(const struct catalog *catalog);

/* Before the catalog's switch: hooks what is wanted. After it: unhooks what is not. */
int context_extend(struct context *context, struct traceprobe_error *error);
void context_settle(struct context *context);

/* Reads again what the process has mapped, for the names in its stacks. */
void context_rescan(struct context *context, pid_t pid);

/* For a running process that has become a target since the latest switch. */
void context_adopt(struct context *context, pid_t pid);

/* Hears of each request, while its thread is held. */
void context_note(struct context *context, const struct request *request);

void context_end(struct context *context);
