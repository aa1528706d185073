/* How a process sees itself, which differs from how we see it if it is in a container. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct process_view {
	int root; /* an O_PATH descriptor, or -1 for ours */
	pid_t pid;
	uid_t uid;
};

/* By any live thread of it. The pid is 0 if it has gone. The caller closes the root. */
struct process_view process_view_read(pid_t tid);

/* The first stack pointer of the program that it runs now, or 0. */
uint64_t process_start_stack(pid_t pid);
