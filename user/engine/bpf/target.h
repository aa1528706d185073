/* A traced process, and the attachments that cover what it has loaded. */
#pragma once

#include "engine/bpf/attachment.h"

/* A category that the process made at run time. Its anchor is probed in this process alone. */
struct runtime_category {
	struct category *category; /* NULL if its name is no category's */
	struct link *link;
};

/* A file that the process has loaded, or is about to run. */
struct use {
	struct attachment *attachment;
	ARRAY(struct runtime_category) runtime;
	bool is_mapped;
};

struct target {
	pid_t pid;
	ARRAY(struct use) uses;
	bool is_leaderless;
	bool is_at_libc_gate;	  /* one of its threads is waiting for us there */
	bool is_launched;	  /* we hold it, in place of a gate, until its first exec */
	pid_t executing_tid;	  /* not 0: it uses files that this thread has yet to map */
	uint64_t rescan_ns;	  /* not 0: when to look at it again, if nothing else has made us */
	bool loader_will_wait;	  /* the program that it is about to run stops at a gate */
	bool may_have_run_unseen; /* it ran a program that no gate had shown us */
	UT_hash_handle hh;
};

struct targets {
	struct attacher attacher;
	struct attachment *attachments;
	struct target *table;
	struct warnings warnings;
	/* A child must be traced from its first instruction, so probes go in the files, for all. */
	bool follow;
};

struct target *targets_find(const struct targets *targets, pid_t pid);

/* The target, which is added if need be, with the files of `parent` if that is one. */
struct target *targets_add(struct targets *targets, pid_t pid, pid_t parent);
void targets_remove(struct targets *targets, struct target *target);

/* Brings the target's attachments in line with what it has loaded. */
int target_scan(struct targets *targets, struct target *target, struct traceprobe_error *error);

/* Attaches to a program, and to its loader or interpreter, before thread `tid` runs it. */
int target_prepare(struct targets *targets, struct target *target, pid_t tid, const char *path,
		   struct traceprobe_error *error);

/* Attach all that is wanted; release all that is not. */
int targets_extend(struct targets *targets, struct traceprobe_error *error);
void targets_trim(struct targets *targets);
void targets_rest_pools(struct targets *targets);

/* Releases the attachments that no process has used since then. */
void targets_expire(struct targets *targets, uint64_t before_ns);

size_t targets_site_count(const struct targets *targets);
