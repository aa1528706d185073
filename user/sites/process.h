/* Running processes, and files as they see them, in whatever namespace. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "support/array.h"
#include "support/error.h"

#define PROC_PATH_SIZE 96

/* /proc/ID/NAME, for reading. */
FILE *process_open(pid_t id, const char *name);

/* The process that `id` is, or is a thread of. */
pid_t process_find(pid_t id, struct traceprobe_error *error);

/* False if memory ran out. A process that has gone has none. */
typedef ARRAY(pid_t) id_list;
bool process_threads_read(pid_t pid, id_list *threads);

/* The parent of each process, as of now. */
struct process_parent {
	pid_t pid, parent;
};
typedef ARRAY(struct process_parent) process_tree;
bool process_tree_read(process_tree *tree);

/* These give an O_PATH descriptor, or a negative errno. That is harmless on a device or a FIFO. */
int path_fd_open(const char *path);
int path_fd_open_as(pid_t tid, const char *path);

/* The file's path, for messages. */
void path_fd_name(int path_fd, char *to, size_t size);
/* Opens the file for reading, if it is a regular one. */
int path_fd_reopen(int path_fd);
