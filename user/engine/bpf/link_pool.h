/*
 * Gives links their slots, and closes them on threads of its own, because closing waits for RCU and
 * so for every thread that is held.
 *
 * While the kernel closes a perf event it opens no other. That is a deadlock if a held thread
 * is waiting for us to attach. So no close begins while the tracker has requests, and a thread that
 * holds up one that has begun gives way to it: see bpf/hold.h.
 */
#pragma once

#include <pthread.h>

#include "engine/bpf/programs.h"
#include "engine/bpf/uprobe.h"
#include "support/array.h"

struct link_fd {
	int fd;
	pid_t pid; /* the process that it goes with, or 0 if the link needs it to the end */
};

struct link {
	struct link_pool *pool;
	uint32_t slot;
	int file_fd;
	bool is_unfiltered; /* by process */
	enum probe_program program;
	ARRAY(struct probe) probes;
	ARRAY(struct uprobe_event) events; /* if it is inherited */
	ARRAY(struct link_fd) fds;
	struct link *forerunner; /* silent, and closed with this one */
	struct link *next;	 /* while it waits to be closed */
};

struct link_pool {
	struct programs *programs;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct link *queue;
	ARRAY(pthread_t) closers;
	size_t closing; /* links in the queue or being closed */
	bool is_ending, is_held;
	uint32_t next_slot, last_serial;
	bool slot_in_use[CONTROL_MAX_LINKS];
};

void link_pool_init(struct link_pool *pool, struct programs *programs);

int link_pool_take_slot(struct link_pool *pool, uint32_t *slot);
/* Closes and frees the link soon, and takes its slot back. */
void link_pool_close(struct link_pool *pool, struct link *link);

/* While it is held, it begins to close no perf event. */
void link_pool_hold(struct link_pool *pool, bool is_held);
/* Waits until all that it has been given are closed. */
void link_pool_wait(struct link_pool *pool);
void link_pool_end(struct link_pool *pool);
