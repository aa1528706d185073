/* A file that a traced process has loaded, or is about to run. */
#pragma once

#include "engine/bpf/scope.h"
#include "sites/mappings.h"

/* A category that the process made at run time. Its anchor is probed in this process alone. */
struct runtime_category {
	struct category *category; /* NULL if its name is no category's */
	struct link *link;
};

struct use {
	struct attachment *attachment;
	struct mapping mapping; /* with no path; empty until the file is mapped */
	ARRAY(struct runtime_category) runtime;
	struct link *no_clock; /* raises the semaphore that keeps the file from reading a clock */
	bool is_stale;	       /* the scan in progress has not found it */
};

/* Reads the names that are new in the file's registry, if it has one. */
int use_read_registry(struct attacher *attacher, struct use *use, pid_t pid, pid_t tid,
		      struct traceprobe_error *error);

/* Attach the run-time categories that are wanted; release those that are not; forget them all. */
int use_extend(struct attacher *attacher, struct use *use, pid_t pid, bool is_leaderless,
	       bool forbids_clock, struct traceprobe_error *error);
void use_trim(struct use *use);
void use_clear(struct use *use);

/* Goes over to the file-wide attachment, if there is one. */
void use_share(struct attacher *attacher, struct use *use);
