/* The processes that a session records through their agents, and what they run. */
#pragma once

#include "engine/agent/drain.h"
#include "engine/agent/image.h"

struct target {
	pid_t pid;
	int pidfd;
	/* Its family is NULL if its program has no agent, and its guest closed if we are kept out.
	 */
	struct image image;
	uint32_t image_number;
	bool has_program; /* one that the stream may know of */
	bool is_closed_to_us;
	char awaited[256]; /* a program with sites that it has begun to run, whose agent has not
			      called */
	UT_hash_handle hh;
};

struct targets {
	struct switcher switcher;
	struct drain drain;
	struct target *table;
	int epoll_fd;	      /* has each pidfd, with its pid as the data */
	uint64_t start_ticks; /* when the session began, as /proc counts */
	int64_t own_clock_shift;
};

void agent_targets_init(struct targets *targets);

struct target *agent_targets_find(const struct targets *targets, pid_t pid);
/* Finds it, or adds it. NULL if it has gone. */
struct target *agent_targets_add(struct targets *targets, pid_t pid);
/* Its process has exited, or the session is over. */
void agent_targets_remove(struct targets *targets, struct target *target, bool has_exited);

/* Takes on the agent of a running process. */
int agent_target_attach(struct targets *targets, struct target *target,
			struct traceprobe_error *error);
/* Answers an agent that waits with its state at that address. */
int agent_target_greet(struct targets *targets, struct target *target, uint64_t address,
		       struct traceprobe_error *error);
/* Looks for an agent that should have called, and may be unable to. */
int agent_target_seek(struct targets *targets, struct target *target,
		      struct traceprobe_error *error);
/* Acts on what one of the family has posted. */
int agent_targets_hear(struct targets *targets, struct family *family,
		       const struct agent_news *news, struct traceprobe_error *error);

/* Fails if the program that process `pid` names has sites, and cannot get the agent. */
int agent_targets_check_program(struct targets *targets, pid_t pid, const char *path,
				struct traceprobe_error *error);
