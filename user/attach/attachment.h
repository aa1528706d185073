/*
 * One file's probes, in one process or in all that are traced. Only sites of wanted categories are
 * attached, because a trap is paid before BPF can say no.
 */
#pragma once

#include "attach/files.h"
#include "attach/links.h"

/* What all of a session's attachments share. */
struct attacher {
	struct programs *programs;
	struct catalog catalog;
	struct files files;
	struct link_pool links;
	/* By then, every batch that is in use has been announced to us. */
	uint64_t batches_known_ns;
};

/* One link, for a run of the file's groups. */
struct group_link {
	struct link *link;
	size_t sites;
	size_t groups;
	bool is_wanted;
};

struct attachment {
	struct file *file;
	struct link_place place;
	struct link *gates, *handover, *clock;
	struct group_link **by_group;
	size_t sites;	     /* attached */
	size_t users;	     /* processes */
	uint64_t idle_since; /* when the last of them let go */
	struct attachment *prev, *next;
};

/* Takes the place's descriptor. Attaches nothing yet. */
struct attachment *attachment_new(struct file *file, struct link_place place);

/* Attaches the gates, and whatever is wanted and missing. */
int attachment_extend(struct attacher *attacher, struct attachment *attachment,
		      struct traceprobe_error *error);

/* Releases what is no longer wanted. */
void attachment_trim(struct attachment *attachment);

/* Releases every link, so that `extend` starts afresh. */
void attachment_clear(struct attachment *attachment);
void attachment_free(struct attachment *attachment);

/* Readies the file's buffered lane, before any of its semaphores is raised. */
int attachment_open_pool(struct attacher *attacher, struct attachment *attachment,
			 struct traceprobe_error *error);
