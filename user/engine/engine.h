/*
 * An engine switches sites on in processes, and turns their hits into records. A session may run
 * several, which share its catalog and its stream. Nothing after the stream knows which made it.
 *
 *	open -> add_target... -> start -> (enable -> settle)... -> stop -> detach -> close
 */
#pragma once

#include <agent/environment.h>
#include <traceprobe/session.h>

#include "collect/catalog.h"
#include "sites/sources.h"

/* What an engine records, of all that the session selects. */
enum engine_share {
	ENGINE_OWN_SITES = 1,	  /* those of our macros */
	ENGINE_FOREIGN_SITES = 2, /* stock probes, functions and the kernel.* categories */
};

/* What the session lends its engines. */
struct engine_host {
	/* With the defaults filled in. Its pointers are valid only while the session is opened. */
	struct traceprobe_session_options options;
	struct catalog catalog;
	struct site_sources *sources;
	struct warnings warnings;
	/* The collector's epoll set. A descriptor that is added to it with EPOLLET asks for a
	 * drain. */
	int wake_set;
	/* To be called with the catalog's lock when a target has gone, and ten times a second. */
	void (*review)(struct engine_host *host);
};

typedef ARRAY(pid_t) pid_list;

/* Each engine adds its own to these. */
struct engine_status {
	pid_list pids; /* of the targets that are alive */
	uint64_t sites;
	bool has_targets; /* or is waiting for some */
	bool is_slow_to_detach;
};

/* An engine's own struct begins with this. */
struct engine {
	const struct engine_type *type;
	uint64_t buffer_size; /* the most bytes of records that it holds between two drains */
	int poll_ms;	      /* not 0: it cannot ask for a drain, and needs one so often */
	struct engine *_Atomic next;
};

struct engine_type {
	const char *name;
	/* Tells of each thing that it needs of this machine. */
	void (*check)(traceprobe_check_fn *on_check, void *context);
	/* NULL, or why it cannot work here. It is quick, and leaves nothing open. */
	const char *(*obstacle)(void);
	struct engine *(*open)(struct engine_host *host, unsigned share,
			       struct traceprobe_error *error);

	/* What a command needs in its environment. Returns the number of items. May be NULL. */
	size_t (*environment)(struct engine *engine, struct environment_item *items);

	/* These are called with the catalog's lock. */

	/* A running process; or with a `path`, our child, which will run that once we have started.
	 */
	int (*add_target)(struct engine *engine, pid_t pid, const char *path,
			  struct traceprobe_error *error);
	/* From here on it follows the targets by itself. */
	int (*start)(struct engine *engine, struct traceprobe_error *error);
	/* Before the catalog's switch: makes the sites of wanted categories fire. */
	int (*enable)(struct engine *engine, struct traceprobe_error *error);
	/* After it: begins to return the other sites to disabled cost. */
	void (*settle)(struct engine *engine);
	/* Everything has been switched off, and the last sweep is to come. */
	void (*stop)(struct engine *engine);
	/* After the last drain: begins to take all that is ours out of the targets. */
	void (*detach)(struct engine *engine);
	/* False if memory ran out. */
	bool (*status)(struct engine *engine, struct engine_status *status);

	/* These are called on the collector's thread, and must never wait for a target. */

	/* Makes all that has happened by `time_ns` ready to drain. False if some is not yet. */
	bool (*sweep)(struct engine *engine, uint64_t time_ns, bool is_last);
	/* Moves all that is ready to the spool. False if some was being written at the deadline. */
	bool (*drain)(struct engine *engine, uint64_t deadline_ns, uint64_t *bytes_moved);
	/* The collector is about to sleep, or has woken. May be NULL. */
	void (*doze)(struct engine *engine, bool is_asleep);

	/* These are called without the lock. */

	/* The hits that it has dropped so far. Any thread may ask. */
	uint64_t (*lost)(struct engine *engine);
	/* Returns once what `settle` began is done. May be NULL. */
	void (*await_settled)(struct engine *engine);
	void (*close)(struct engine *engine);
};

extern const struct engine_type bpf_engine, agent_engine;
