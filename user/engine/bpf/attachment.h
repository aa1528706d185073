/*
 * One file's probes, in one process or in all that are traced. Only sites of wanted categories are
 * attached, because a trap is paid before BPF can say no.
 */
#pragma once

#include "engine/bpf/links.h"
#include "engine/files.h"

/* What all of a session's attachments share. */
struct attacher {
	struct programs *programs;
	struct files files;
	struct link_pool links;
	struct attachment *attachments;
	bool can_inherit; /* tracefs is at hand */
	/* By then, every batch that is in use has been announced to us. */
	uint64_t batches_known_ns;
	uint64_t groups_attached; /* ever */
};

struct attachment {
	struct file *file;
	struct link_place place;
	struct link *library_gates, *registry_gate, *handover, *clock;
	struct link **by_group; /* several groups may share one */
	size_t runtime_links;	/* of its processes' run-time categories */
	size_t users;		/* processes */
	uint64_t idle_since;	/* when the last of them let go */
	bool has_agent;		/* one of its processes has */
	bool forbids_clock;	/* one may read no clock, and the file, of probe ABI 1, must */
	struct attachment *prev, *next;
};

/* Whether anything in the file could ever be attached to. */
bool attacher_cares(const struct attacher *attacher, const struct file *file);

/* Takes the place's descriptor. Attaches nothing yet. */
struct attachment *attachment_new(struct file *file, struct link_place place);

/* Attaches the gates, and whatever is wanted and missing. */
int attachment_extend(struct attacher *attacher, struct attachment *attachment,
		      struct traceprobe_error *error);

/* Releases what is no longer wanted. */
void attachment_trim(struct attachment *attachment);

/*
 * Makes its links again, without the kernel's pid filter. Older kernels lock a probe while a thread
 * is in it, so if one is at a gate in libc, those gates are left for next time.
 */
int attachment_go_leaderless(struct attachment *attachment, bool at_libc_gate,
			     struct traceprobe_error *error);

/* Takes its breakpoints out of the untraced children that have inherited them. */
void attachment_scrub(const struct attachment *attachment);

/* Stops taking batches if none can hold a wanted event. Their tails must have been fetched. */
void attachment_rest_pool(struct attachment *attachment);

size_t attachment_site_count(const struct attachment *attachment);
void attachment_free(struct attachment *attachment);

/* Readies the file's buffered lane, before any of its semaphores is raised. */
int attachment_open_pool(struct attacher *attacher, struct attachment *attachment,
			 struct traceprobe_error *error);
