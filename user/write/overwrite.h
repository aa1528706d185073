/* Replaces the end of a regular file, in a step that killing this process cannot cut short. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

struct overwrite {
	int fd;
	off_t offset;
	struct iovec body, trailer;
	bool truncate;	/* the file was longer than it is to be */
	size_t written; /* the result, also after a failure */
};

/* Returns 0 or a negative errno, and raises no signal. */
int overwrite_run(struct overwrite *job);
