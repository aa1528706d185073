/*
 * A link is a set of uprobes in one file that come and go together. The kernel removes them, and
 * lowers their semaphores, when its descriptors close, so nothing outlives us however we end.
 */
#pragma once

#include <pthread.h>

#include "attach/programs.h"
#include "support/array.h"

/* BPF_TRACE_UPROBE_MULTI, which libbpf 1.1's headers do not have. */
#define LINK_UPROBE_MULTI 48

struct probe {
	uint64_t offset;
	uint64_t semaphore;
	uint32_t id;
	uint32_t category;
};

struct link_place {
	int file_fd;
	const char *path; /* for messages */
	pid_t pid;	  /* the process to serve, or 0 for all that are traced */
	/* The kernel would filter by the main thread's memory, and that thread has exited. */
	bool is_leaderless;
};

struct link {
	struct link_pool *pool;
	uint32_t slot;

	int file_fd;
	bool is_unfiltered; /* by the kernel */
	enum probe_program program;
	ARRAY(struct probe) probes;
	ARRAY(int) fds;
	struct link *next; /* while it waits to be closed */
};

/* Closing waits for RCU, and so for threads at a gate. It is done by threads of its own. */
struct link_pool {
	struct programs *programs;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct link *queue;
	ARRAY(pthread_t) closers;
	size_t closing; /* links in the queue or being closed */
	bool is_ending, is_held;
	uint32_t next_slot;
	bool slot_in_use[CONTROL_MAX_LINKS];
};

void link_pool_init(struct link_pool *pool, struct programs *programs);
/* Closing a perf event blocks opening one while it waits for a gate, so none begins while held. */
void link_pool_hold(struct link_pool *pool, bool is_held);
/* Waits until all that have been released are closed. */
void link_pool_wait(struct link_pool *pool);
void link_pool_end(struct link_pool *pool);

struct link *link_open(struct link_pool *pool, enum probe_program program,
		       const struct link_place *place, const struct probe *probes, size_t count,
		       struct traceprobe_error *error);

/*
 * Replaces a link by one in `place`, with no hit missed or doubled. With `wanted_only` it keeps
 * just the probes of categories that are on. After a failure the old link stays. NULL is fine.
 */
int link_renew(struct link **link, const struct link_place *place, bool wanted_only,
	       struct traceprobe_error *error);

/* Silences the link now, and closes it soon. NULL is fine. */
void link_release(struct link *link);

/* The bare system call. Each cookie gets `slot`. Returns a descriptor or a negative errno. */
int link_create_multi(int program, const char *path, pid_t pid, const struct probe *probes,
		      size_t count, uint32_t slot);
