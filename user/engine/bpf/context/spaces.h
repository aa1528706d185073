/*
 * What each sampled process has had mapped, and until when. A stack is named some time after it was
 * taken, when its process may have unloaded a library, run another program or exited.
 */
#pragma once

#include <pthread.h>

#include <control.h>

#include "engine/bpf/context/code.h"

struct spaces {
	pthread_mutex_t lock; /* over all but what code_name uses; never held while that runs */
	struct space *table;
	struct codes codes;
	size_t region_count;
};

/* Where an address lies. `code` is NULL if in no file, and else lives until spaces_trim. */
struct frame {
	struct code *code;
	uint64_t offset;
};

/* These three tell of what has happened, in order. A failure only costs samples their names. */
void spaces_scan(struct spaces *spaces, pid_t pid);
void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child);
void spaces_exit(struct spaces *spaces, pid_t pid);

/* Fills in a frame for each of the stack's addresses. */
void spaces_locate(struct spaces *spaces, const struct control_stack *stack, struct frame *frames);

/* Forgets what was gone by that time; with the largest, everything. */
void spaces_trim(struct spaces *spaces, uint64_t before_ns);
