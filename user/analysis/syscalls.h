/* The system calls that failed or were slow, with their file and the peer that they served. */
#pragma once

#include "analysis/slowest.h"

#define SYSCALLS_MOST_FAILURES 1000

/* The socket that a thread used last, until its event loop goes on to other work. */
struct peer {
	char text[128];
};

/* Calls that failed alike: one call, error, file and peer's host. */
struct failure {
	struct kept_span first;
	uint64_t count;
	bool has_peer;
};

/* Their arguments gain `peer`, where that is known and is not the call's own target. */
struct syscalls {
	struct slowest slowest;
	struct table failures;
	uint64_t more_failures; /* past the most */
};

/* Whether threads use that call to wait for work. */
bool syscall_is_idle(const char *name);

void syscalls_take(struct arena *arena, struct syscalls *syscalls, struct peer *peer,
		   const struct title *title, const struct traceprobe_event *event);
