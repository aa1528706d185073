#include "engine/bpf/context/sites.h"

#include <asm/unistd.h>

#include "engine/bpf/context/calls.h"
#include "support/text.h"

#define INT64 (TRACEPROBE_VALUE_SIGNED + 3)

const char *context_category_text(enum kernel_category which)
{
	static const char *const texts[] = { [KERNEL_SCHED] = "kernel.sched",
					     [KERNEL_SYSCALL] = "kernel.syscall",
					     [KERNEL_CPU] = "kernel.cpu",
					     [KERNEL_WAIT] = "kernel.wait",
					     [KERNEL_PROCESS] = "kernel.process" };

	return texts[which];
}

struct definer {
	struct catalog *catalog;
	const char *category;
	struct traceprobe_error *error;
	bool has_failed;
};

/* `key` names the site's one value, or is NULL. Calls never nest, so all are one pair. */
static uint32_t define(struct definer *definer, uint8_t kind, const char *name, const char *key)
{
	struct site_value value = { key, { .type = INT64 } };
	struct site site = {
		.category = definer->category,
		.name = name,
		.file = "",
		.values = &value,
		.pair = site_pair(text_of(definer->category), TEXT(""), 1),
		.kind = kind,
		.flags = kind == TRACEPROBE_KIND_SCOPE	     ? RECORD_SITE_EXCLUSIVE
			 : kind == TRACEPROBE_KIND_SCOPE_END ? RECORD_SITE_RESULT
							     : 0,
		.value_count = key != NULL,
	};
	uint32_t id = catalog_define(definer->catalog, &site, "[kernel]", 0, 0, definer->error);

	definer->has_failed |= !id;
	return id;
}

static void calls_define(struct definer *definer, struct control_context *ids)
{
	for (size_t number = 0; number < CONTROL_MAX_CALLS; number++) {
		bool returns = number != __NR_exit && number != __NR_exit_group;

		if (call_name(number))
			ids->calls[number].site = define(
				definer, returns ? TRACEPROBE_KIND_SCOPE : TRACEPROBE_KIND_INSTANT,
				call_name(number), NULL);
	}
	ids->unnamed_call = define(definer, TRACEPROBE_KIND_SCOPE, "syscall", "number");
	ids->call_32_bit = define(definer, TRACEPROBE_KIND_SCOPE, "syscall32", "number");
	ids->sites[KERNEL_SYSCALL] = define(definer, TRACEPROBE_KIND_SCOPE_END, "", "result");
}

int context_sites_define(struct catalog *catalog, struct control_context *ids,
			 enum kernel_category which, struct traceprobe_error *error)
{
	static const char *const names[] = { [KERNEL_SCHED] = "state",
					     [KERNEL_CPU] = "sample",
					     [KERNEL_WAIT] = "wait",
					     [KERNEL_PROCESS] = "program" };
	struct definer definer = { catalog, context_category_text(which), error, false };

	if (which == KERNEL_SYSCALL || which == KERNEL_WAIT)
		calls_describe(ids->calls);
	if (which == KERNEL_SYSCALL)
		calls_define(&definer, ids);
	else
		ids->sites[which] = define(&definer, TRACEPROBE_KIND_INSTANT, names[which], NULL);
	return definer.has_failed ? -error->errnum : 0;
}
