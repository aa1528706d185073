/*
 * The files that sampled processes run. Each is held from when it is first seen, so that it can be
 * read after they have gone, and its symbols are read when a sample first falls in it.
 */
#pragma once

#include <time.h>

#include "sites/mappings.h"
#include "sites/symbols.h"
#include "support/table.h"

#define MODULE_MAX_NAME 512

struct module {
	struct module_key {
		uint64_t device, inode;
		struct timespec changed; /* its ctime, as another program may be written into it */
	} key;
	struct timespec written; /* its mtime */
	size_t users;
	int fd; /* O_PATH at first, and open once read; negative if the file is out of reach */
	bool was_read;
	struct elf_file file;
	struct symbols symbols; /* empty if they could not be had */
	size_t symbol_bytes;
	UT_hash_handle hh;
	char path[];
};

struct modules {
	struct module *table;
	const struct warnings *warnings;
	size_t symbol_bytes;
	bool has_warned;
};

/* The mapping's file, with one more user. NULL if memory ran out. */
struct module *module_hold(struct modules *modules, const struct mappings *mappings,
			   const struct mapping *mapping);

/*
 * The name of the function at that file offset, or else the file's in brackets. It may be slow.
 * This and modules_trim are for one thread, and this may run while another is in module_hold.
 */
void module_name(struct modules *modules, struct module *module, uint64_t offset,
		 char to[static MODULE_MAX_NAME]);

/* Frees those that have no user. */
void modules_trim(struct modules *modules);
