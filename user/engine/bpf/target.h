/* A traced process, and the attachments that cover what it has loaded. */
#pragma once

#include "engine/bpf/use.h"

/*
 * Where a thread can be held after an exec, a target goes from LAUNCHED to RUNNING, and stays so.
 * Elsewhere:
 *
 *	LAUNCHED --exec--> RUNNING --gate at execve--> EXECUTING --exec, or none in time--> RUNNING
 *	any --code with sites that no gate had shown--> UNSEEN --the loader's gate--> RUNNING
 *
 * One that ends while UNSEEN may have run that code before we attached, and is marked.
 */
enum target_state {
	TARGET_RUNNING,
	TARGET_LAUNCHED,  /* it waits for us to let it run its command, whose files it uses */
	TARGET_EXECUTING, /* it uses the files of a program that it is about to run */
	TARGET_UNSEEN,
};

/* What holds of a process until it runs another program. */
enum target_trait {
	TARGET_LEADERLESS = 1, /* its main thread, by which the kernel filters, is gone or going */
	TARGET_VALGRIND = 2, /* its code is copied before it runs, so a breakpoint would kill it */
	TARGET_NO_CLOCK = 4,
	TARGET_WARNED = 8,	/* that some of its sites cannot fire */
	TARGET_HAS_COPIES = 16, /* of its breakpoints, in children that are not traced */
};

struct target {
	pid_t pid;
	enum target_state state;
	unsigned traits;
	ARRAY(struct use) uses;
	uint64_t rescan_ns; /* not 0: when to look at it again, if nothing else has made us */
	UT_hash_handle hh;
};

struct targets {
	struct attacher attacher;
	struct target *table;
};

struct target *targets_find(const struct targets *targets, pid_t pid);

/* The target, which is added if need be. */
struct target *targets_add(struct targets *targets, pid_t pid);
void targets_remove(struct targets *targets, struct target *target);

/* Gives a new child what its parent has. */
int target_inherit(struct targets *targets, struct target *child, struct target *parent,
		   struct traceprobe_error *error);

/* It has run another program. With `is_new_task`, its attachments are of no more use either. */
void target_restart(struct targets *targets, struct target *target, bool is_new_task);

/*
 * Takes on the file of a mapping, in place of what was there; or with NULL, a file that it is about
 * to run. `*file` gets it, whether or not it has sites.
 */
int target_use(struct targets *targets, struct target *target, int path_fd, const char *path,
	       const struct mapping *mapping, struct file **file, struct traceprobe_error *error);

/* Lets go of the files that were mapped there, and of those that are stale. */
void target_unmap(struct targets *targets, struct target *target, uint64_t start, uint64_t size);

/*
 * Attaches all that is wanted, and tells BPF what the target has. Older kernels lock a probe while
 * a thread is in it, so say if one is at a gate in libc.
 */
int target_extend(struct targets *targets, struct target *target, bool at_libc_gate,
		  struct traceprobe_error *error);

/* Attach all that is wanted; release all that is not. */
int targets_extend(struct targets *targets, struct traceprobe_error *error);
void targets_trim(struct targets *targets);
void targets_rest_pools(struct targets *targets);

size_t targets_site_count(const struct targets *targets);
