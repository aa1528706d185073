/*
 * A link is a set of uprobes in one file that come and go together. The kernel removes them, and
 * lowers their semaphores, when its descriptors close, so nothing outlives us however we end.
 */
#pragma once

#include "engine/bpf/link_pool.h"

/*
 * Where the kernel cannot filter by `pid`, sites are placed in every process that has the file, but
 * the gates of a loader or a libc never are: those are inherited.
 */
struct link_place {
	int file_fd;
	const char *path; /* for messages */
	pid_t pid;	  /* the process to serve, or 0 for all that are traced */
	/* The kernel would filter by the main thread's memory, and that thread has exited. */
	bool is_leaderless;
};

struct link *link_open(struct link_pool *pool, enum probe_program program,
		       const struct link_place *place, const struct probe *probes, size_t count,
		       struct traceprobe_error *error);

/*
 * Replaces a link by one in `place`, with no hit missed or doubled. With `wanted_only` it keeps
 * just the probes of categories that are on, less the sites that are off. After a failure the old
 * link stays.
 */
int link_renew(struct link **link, const struct link_place *place, bool wanted_only,
	       struct traceprobe_error *error);

/*
 * Gives a process events of its own of a link that is inherited, and takes them back. NULL is fine.
 * Even a child needs them, and what it inherits only covers its start: the kernel swaps the events
 * of related tasks at a context switch, so that they may go when the wrong one exits.
 */
int link_reach(struct link *link, pid_t pid);
void link_leave(struct link *link, pid_t pid);

/* Takes its breakpoints out of the untraced children that have inherited them. NULL is fine. */
void link_scrub(const struct link *link, const struct link_place *place);

bool link_has_site_off(const struct link *link);

/* Silences the link now, and closes it soon. NULL is fine. */
void link_release(struct link *link);
