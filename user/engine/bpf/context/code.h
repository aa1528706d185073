/*
 * The files that sampled processes run. Each is held from when it is first seen, so that it can be
 * read after they have gone, and its symbols are read when a sample first falls in it.
 */
#pragma once

#include <time.h>

#include "sites/mappings.h"
#include "sites/symbols.h"
#include "support/table.h"

#define CODE_MAX_NAME 512

struct code {
	struct code_key {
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

struct codes {
	struct code *table;
	const struct warnings *warnings;
	size_t symbol_bytes;
	bool has_warned;
};

/* The mapping's file, with one more user. NULL if memory ran out. */
struct code *code_hold(struct codes *codes, const struct mappings *mappings,
		       const struct mapping *mapping);

/*
 * The name of the function at that file offset, or else the file's in brackets. It may be slow.
 * This and codes_trim are for one thread, and this may run while another is in code_hold.
 */
void code_name(struct codes *codes, struct code *code, uint64_t offset,
	       char to[static CODE_MAX_NAME]);

/* Frees those that have no user. */
void codes_trim(struct codes *codes);
