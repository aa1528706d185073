/* One program in one process, with the agent: keeps its sites switched as the session wants. */
#pragma once

#include "engine/agent/block.h"
#include "engine/agent/family.h"
#include "engine/files.h"

/* What all of a session's images share. */
struct switcher {
	struct engine_host *host;
	struct files files;
	struct families families;
	struct agent_session settings;
	uint32_t direct_pool;
	uint64_t selection; /* grows with each change of what is to be on */
	bool keeps_old;	    /* what is still on in the stream stays on, though it is not wanted */
	int janitor;	    /* its socket, or -1 */
};

/* A loaded file. */
struct module {
	uint32_t serial;
	struct file *file; /* NULL if it has no sites */
	struct placement placement;
	struct pool *pool;
	ARRAY(struct category *) runtime; /* NULL where a name is no category's */
	uint64_t selection;
	size_t audited;	   /* sites, ever */
	bool is_disturbed; /* the latest audit found so */
	bool takes_batches;
	bool is_missed; /* the user has been told that it cannot be patched */
};

struct image {
	pid_t pid;
	struct guest guest;
	struct family *family;
	ARRAY(struct module) modules;
	uint32_t late_loads;
	bool is_translated; /* by Valgrind, which sees no change to code that it has run */
	bool is_guarded;    /* the janitor knows it */
};

/* Makes the guest, which is open, the session's. `is_inherited`: its parent was so already. */
void image_begin(struct switcher *switcher, struct image *image, bool is_inherited);

/*
 * Finds what it has loaded, switches it, and answers its ticket. `is_waiting`: it has just loaded
 * its new files, and run nothing of them. One file that fails does not keep the rest from being
 * done.
 */
int image_refresh(struct switcher *switcher, struct image *image, bool is_waiting,
		  struct traceprobe_error *error);

/*
 * Looks for what the agent cannot tell us. A uprobe that another tool puts on the file hides our
 * patch, and undoes it when it goes. This tells of that, and repairs what it can.
 */
void image_audit(struct switcher *switcher, struct image *image);
/* Likewise, a new name that was not given through libc. */
void image_check_name(struct switcher *switcher, struct image *image);

bool image_has_file(const struct image *image, const struct file *file);

/* Leaves the process as it is. */
void image_close(struct switcher *switcher, struct image *image);
