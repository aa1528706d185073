/*
 * What each sampled process has had mapped, and until when. A stack is named some time after it was
 * taken, when its process may have unloaded a library, run another program or exited.
 */
#pragma once

#include <pthread.h>

#include <control.h>

#include "symbolize/module.h"

struct address_spaces {
	pthread_mutex_t lock; /* over all but what module_name uses; never held while that runs */
	struct address_space *table;
	struct modules modules;
	size_t region_count;
};

/* Where an address lies. `module` is NULL if in no file, and else lives until address_spaces_trim.
 */
struct frame {
	struct module *module;
	uint64_t offset;
};

/* These three tell of what has happened, in order. A failure only costs samples their names. */
void address_spaces_scan(struct address_spaces *spaces, pid_t pid);
void address_spaces_fork(struct address_spaces *spaces, pid_t parent, pid_t child);
void address_spaces_exit(struct address_spaces *spaces, pid_t pid);

/* Fills in a frame for each of the stack's addresses. */
void address_spaces_locate(struct address_spaces *spaces, const struct control_stack *stack,
			   struct frame *frames);

/* Forgets what was gone by that time; with the largest, everything. */
void address_spaces_trim(struct address_spaces *spaces, uint64_t before_ns);
