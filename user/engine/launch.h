/* A command's process, which waits to run the command until we have attached to it. */
#pragma once

#include <agent/environment.h>
#include <limits.h>
#include <stdbool.h>

#include "support/account.h"

struct launch {
	pid_t pid;  /* 0 if there is none */
	int socket; /* -1 once the command runs */
	char path[PATH_MAX];
};

struct launch_options {
	const char *const *command;
	const struct account *account; /* or NULL */
	bool stdout_to_stderr;
	/* What its environment must have beyond ours. */
	struct environment_item items[ENVIRONMENT_MOST_ITEMS];
	size_t item_count;
};

/* If we die before the release, the child exits and runs nothing. */
int launch_prepare(struct launch *launch, const struct launch_options *options,
		   struct traceprobe_error *error);

/* Returns once the command runs, or has failed to. */
int launch_release(struct launch *launch, struct traceprobe_error *error);

/* Ends and reaps a child that never got to run its command. */
void launch_cancel(struct launch *launch);
