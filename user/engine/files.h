/* The ELF files that traced processes have loaded, each read once. */
#pragma once

#include <sys/stat.h>

#include "engine/engine.h"

/* The sites of one category in one file. */
struct file_group {
	struct category *category;
	size_t first, count; /* in the object's sites, which are sorted by category */
	size_t anchors;
	bool has_buffered;
};

struct file {
	struct file_key {
		uint64_t device, inode;
	} key;
	struct timespec changed; /* its ctime, which unlike the mtime cannot be set */
	off_t size;
	struct object *object; /* NULL if it is no ELF file of ours */
	ARRAY(struct file_group) groups;
	uint32_t *site_ids; /* 0 until defined */
	uint32_t pool;
	size_t users;	       /* attachments */
	size_t times_attached; /* to one process alone */
	bool has_warned;       /* of untraced processes that have its probes */
	UT_hash_handle hh;
};

struct files {
	struct engine_host *host;
	unsigned share; /* the engine's */
	struct file *table;
};

/* What is wrong with the file is a warning, once. */
struct file *files_get(struct files *files, int path_fd, const char *path,
		       struct traceprobe_error *error);

/* Whether anything in it could ever be attached to. */
bool file_matters(const struct file *file);

/* The site's id, for which it is defined if need be, or 0. */
uint32_t file_site_id(struct files *files, struct file *file, size_t index,
		      struct traceprobe_error *error);

void files_free(struct files *files);
