/* What a running process has loaded, and its files as it sees them, in whatever namespace. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "support/array.h"
#include "support/error.h"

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

struct mappings {
	pid_t pid;
	pid_t tid; /* a live thread: the main one, unless that has exited */
	ARRAY(struct mapping) list;
};

/* The process that `id` is, or is a thread of. */
pid_t process_find(pid_t id, struct traceprobe_error *error);

/* The parent of each process, as of now. */
struct process_parent {
	pid_t pid, parent;
};
typedef ARRAY(struct process_parent) process_tree;
bool process_tree_read(process_tree *tree);

/* Fails with ESRCH if the process has ended. */
int mappings_read(struct mappings *mappings, pid_t pid, struct traceprobe_error *error);
void mappings_free(struct mappings *mappings);

/* These give an O_PATH descriptor, or a negative errno. The first also finds a deleted file. */
int mapping_locate(const struct mappings *mappings, const struct mapping *mapping);
int process_locate(pid_t tid, const char *path);

/* The located file's path, for messages. */
void located_path(int located, char *to, size_t size);

/* Opens a located file for reading, if it is a regular one. */
int located_open(int located);

/* The categories that the process has made at run time. `table_from_code` is the object's. */
struct traceprobe_registry *mapping_registry(const struct mappings *mappings,
					     const struct mapping *mapping,
					     int64_t table_from_code);
