/*
 * The BPF programs of the kernel.* categories, in sets that are loaded when they are first needed,
 * so that a session does not wait for the verifier to check the others.
 */
#pragma once

#include "engine/bpf/programs.h"

/* After one for each kernel_category. */
enum {
	HOOKS_ENROLMENT = KERNEL_CATEGORIES, /* needed by every category */
	HOOKS_SENDERS,			     /* needed to know who woke a thread */
	HOOK_SETS
};

struct hooks {
	struct programs *programs;
	uint64_t stack_hz;
	struct context_bpf *objects[HOOK_SETS]; /* those of each load, in order */
	struct hook_set {
		struct bpf_object *object; /* NULL until it is loaded */
		ARRAY(struct bpf_link *) links;
	} sets[HOOK_SETS];
	struct ring_map snapshots; /* once a set that takes them is loaded */
};

/* These return a negative errno. `sets` has a bit for each. */
int hooks_load(struct hooks *hooks, unsigned sets);
int hooks_attach(struct hooks *hooks, int set);

/* Tells a set of the threads that exist already: those of a process, or with 0 all. */
int hooks_find(struct hooks *hooks, int set, pid_t pid);

/* Has the set send what is still open, and detaches it. */
void hooks_detach(struct hooks *hooks, int set);

void hooks_free(struct hooks *hooks);
