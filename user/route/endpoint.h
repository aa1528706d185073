/*
 * Where an output's bytes go: a file or a numbered series of them, a folder, stdout, a socket or a
 *URL.
 *
 *	init -> (claim -> clear -> release -> retire)... -> destroy
 *
 * Claiming harms nothing, so it is done before recording begins, and clearing only after.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include <traceprobe/format.h>

#include "route/output.h"
#include "support/array.h"
#include "write/format.h"

struct written_file {
	pid_t pid;
	uint64_t rotation;
	struct stat identity; /* as we left it */
};

struct endpoint {
	char *target;
	const struct output_host *host;
	enum traceprobe_endpoint kind;
	const struct format *format;
	bool is_series; /* a path with {rotation} */
	uint64_t keep;	/* 0 is all */
	int base;	/* the working folder at the start, since the program may leave it */
	int spare;	/* an unnamed file that holds room for the next claim, or -1 */
	ARRAY(struct written_file) written;

	/* The latest claim, or before the first the target. The path has no credentials. */
	char path[PATH_MAX];
	uint64_t rotation;
	int fd;		   /* -1 once released */
	struct http *http; /* in place of `fd`, for a URL */
	bool is_stored;	   /* a file or folder that we opened, not a stream */
	bool is_unspent;   /* we made it, and it has not been cleared for a trace */
};

/* It needs destroying even after a failure. */
int endpoint_init(struct endpoint *endpoint, const char *target, const struct output_host *host,
		  struct traceprobe_error *error);

/* Takes over the files of its series that earlier sessions have left. */
int endpoint_resume(struct endpoint *endpoint, struct traceprobe_error *error);

/* Connects, or opens and locks the file; of a series, the next that does not exist. */
int endpoint_claim(struct endpoint *endpoint, struct traceprobe_error *error);
int endpoint_clear(struct endpoint *endpoint, struct traceprobe_error *error);

/* Holds room for the next file of a series, until it is cleared. False if the disk is full. */
bool endpoint_reserve(struct endpoint *endpoint, off_t size);

/* Closes. A file that was made for the claim and never cleared is removed. */
int endpoint_release(struct endpoint *endpoint, struct traceprobe_error *error);

/* Deletes the oldest files that it wrote, until `keep` are left, the claimed one included. */
void endpoint_retire(struct endpoint *endpoint);

void endpoint_destroy(struct endpoint *endpoint);
