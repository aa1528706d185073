/*
 * The files that sampled processes run. Each is held from when it is first seen, so that it can be
 * read after they have gone, and is read when a stack first passes through it.
 */
#pragma once

#include <time.h>

#include "sites/mappings.h"
#include "support/table.h"
#include "symbolize/module_image.h"

struct module {
	struct module_key {
		uint64_t device, inode;
		struct timespec changed; /* its ctime, as another program may be written into it */
	} key;
	struct timespec written; /* its mtime */
	size_t copied_bytes;	 /* not 0 if `fd` is a copy */
	size_t users;
	uint64_t used_ns; /* by a stack */
	int fd;	  /* O_PATH at first, and open once read; negative if the file is out of reach */
	int root; /* of the container in which it was first seen, or -1 */
	bool was_read;
	struct module_image image;
	struct cached_point *points;
	UT_hash_handle hh;
	char path[];
};

struct modules {
	struct module *table;
	struct module *vdso;
	struct image_sources sources;
	size_t point_bytes, copied_bytes;
	bool has_warned;
};

/* The mapping's file, with one more user. NULL if memory ran out. */
struct module *module_hold(struct modules *modules, const struct mappings *mappings,
			   const struct mapping *mapping, int root);

/* The rest is for one thread. But for modules_trim, it may run while another is in module_hold. */

/* The vDSO if it holds that offset. Every 64-bit process has the same one as we have. */
struct module *modules_vdso(struct modules *modules, uint64_t offset);

/* What is at that file offset. It may be slow. NULL if memory ran out. */
const struct code_point *module_point(struct modules *modules, struct module *module,
				      uint64_t offset);

/* Frees those that have no user, unless a stack has used them since then. This ends all points. */
void modules_trim(struct modules *modules, uint64_t used_before_ns);
void modules_free(struct modules *modules);
