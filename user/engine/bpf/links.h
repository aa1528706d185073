/*
 * A link is a set of uprobes in one file that come and go together. The kernel removes them, and
 * lowers their semaphores, when its descriptors close, so nothing outlives us however we end.
 */
#pragma once

#include "engine/bpf/link_pool.h"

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
	struct link *forerunner; /* silent, and closed with this one */
	struct link *next;	 /* while it waits to be closed */
};

struct link *link_open(struct link_pool *pool, enum probe_program program,
		       const struct link_place *place, const struct probe *probes, size_t count,
		       struct traceprobe_error *error);

/*
 * Replaces a link by one in `place`, with no hit missed or doubled. With `wanted_only` it keeps
 * just the probes of categories that are on. After a failure the old link stays.
 */
int link_renew(struct link **link, const struct link_place *place, bool wanted_only,
	       struct traceprobe_error *error);

/* Silences the link now, and closes it soon. NULL is fine. */
void link_release(struct link *link);

/* The bare system call. Each cookie gets `slot`. Returns a descriptor or a negative errno. */
int link_create_multi(int program, const char *path, pid_t pid, const struct probe *probes,
		      size_t count, uint32_t slot);
