/* What this kernel can do, what a session needs of the machine, and why it is refused. */
#pragma once

#include <stdbool.h>

#include "support/error.h"

struct features {
	bool has_multi;	    /* uprobe_multi, with a pid filter that covers all threads */
	bool can_hold;	    /* a program at a tracepoint may be sleepable */
	bool has_long_nop;  /* a probe on the 10-byte nop becomes a call */
	bool trusts_cycles; /* the kernel keeps time by the counter that batches are stamped with */
};

void features_probe(struct features *features);

/*
 * Whether sched_process_exit comes before a task's memory goes. Ask once that is hooked, as hooking
 * it again after its last hook has gone waits for RCU.
 */
bool features_exit_has_memory(void);

/* Something that a session needs of the machine. The list ends with a NULL subject. */
struct requirement {
	const char *subject;
	bool (*holds)(void);
	bool is_vital;
	const char *if_so, *otherwise;
};

extern const struct requirement requirements[];

/* The first vital one that does not hold, or NULL. */
const struct requirement *requirement_unmet(void);

/* Fills in why BPF or uprobes were refused, as far as we can tell, and returns -errnum. */
int features_explain(const char *action, int errnum, struct traceprobe_error *error);
