/* What a running process has loaded. */
#pragma once

#include <stdint.h>

#include "sites/process.h"

/* Executable code from a file. */
struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	char *path;
};

static inline bool mapping_has(const struct mapping *mapping, uint64_t file_offset)
{
	return file_offset - mapping->offset < mapping->end - mapping->start;
}

typedef ARRAY(struct mapping) mapping_array;

struct mappings {
	pid_t pid;
	pid_t tid; /* a live thread: the main one, unless that has exited */
	mapping_array list;
	/* Any mappings of files that touch anonymous code, which may be theirs, moved to huge
	 * pages. */
	mapping_array beside_copies;
};

/* Fails with ESRCH if the process has ended. */
int mappings_read(struct mappings *mappings, pid_t pid, struct traceprobe_error *error);
/* Only the one that mmap has made, at a cost that is the same beside any number of others. */
bool mappings_read_one(struct mappings *mappings, pid_t pid, pid_t tid, uint64_t start,
		       uint64_t size, uint64_t offset);
void mappings_free(struct mappings *mappings);

/* An O_PATH descriptor of the mapped file, even one that has been deleted or replaced. */
int mapping_path_fd(const struct mappings *mappings, const struct mapping *mapping);

/* The categories that the process has made at run time. `table_from_code` is the object's. */
struct traceprobe_registry *mapping_registry(const struct mappings *mappings,
					     const struct mapping *mapping,
					     int64_t table_from_code);
