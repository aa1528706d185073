/*
 * What each sampled process has had mapped, and until when. A stack is named some time after it was
 * taken, when its process may have unloaded a library, run another program or exited.
 */
#pragma once

#include <pthread.h>

#include "symbolize/module.h"

struct address_spaces {
	pthread_mutex_t lock; /* over the tables, and never held while a file is read */
	struct address_space *table;
	struct modules modules;
	size_t region_count, jit_bytes;
};

/* These tell of traced processes, in order. A failure only costs stacks their frames. */
void address_spaces_scan(struct address_spaces *spaces, pid_t pid);
void address_spaces_map(struct address_spaces *spaces, const struct mappings *added);
void address_spaces_fork(struct address_spaces *spaces, pid_t parent, pid_t child);
void address_spaces_exit(struct address_spaces *spaces, pid_t pid);

/* Where and when a stack was taken. */
struct stack_origin {
	pid_t pid;
	bool is_traced; /* or else nothing is told of it, and `start_stack` identifies its program
			 */
	uint64_t time_ns;
	uint64_t executed_ns; /* its program is no older than this */
	uint64_t start_stack;
};

/* Where an address lies: in a module, in code that a runtime has named, or in neither. */
struct code_location {
	struct module *module;
	uint64_t offset;
	const char *jit_name;
};

/*
 * The rest is for one thread. What this gives lives until that thread trims, or locates something
 * for a later time.
 */
struct code_location address_spaces_locate(struct address_spaces *spaces,
					   const struct stack_origin *origin, uint64_t address);

/* Forgets what was gone by that time. */
void address_spaces_trim(struct address_spaces *spaces, uint64_t before_ns);
void address_spaces_free(struct address_spaces *spaces);
