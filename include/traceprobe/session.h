/* SPDX-License-Identifier: MIT */
/*
 * libtraceprobe: record the probes of running processes.
 *
 *	open -> add_output, listen -> start -> dispatch until it returns 0 -> close
 *
 * A session collects and writes on threads of its own, which block all signals. Callbacks run only
 * on the caller's thread, inside start and dispatch. Call one session from one thread at a time.
 *
 * Option and status structs begin with their own size: zero the struct, set `size` to its sizeof,
 * and a program keeps working with later libraries. Zero is every option's default.
 */
#ifndef TRACEPROBE_SESSION_H
#define TRACEPROBE_SESSION_H

#include <stdbool.h>
#include <sys/types.h>

#include <traceprobe/error.h>
#include <traceprobe/event.h>

#ifdef __cplusplus
extern "C" {
#endif

struct traceprobe_session;

enum traceprobe_follow {
	TRACEPROBE_FOLLOW_DEFAULT, /* on for a command, off for running processes */
	TRACEPROBE_FOLLOW_ON,
	TRACEPROBE_FOLLOW_OFF,
};

enum traceprobe_engine {
	TRACEPROBE_ENGINE_AUTO, /* BPF where it is permitted, and else the agent */
	TRACEPROBE_ENGINE_BPF,
	TRACEPROBE_ENGINE_AGENT,
};

/* Lists of strings end with NULL, and may themselves be NULL. */
struct traceprobe_session_options {
	size_t size;
	/* The target: a command, or running processes, or with neither the calling process. */
	const char *const *command;
	const pid_t *pids;
	size_t pid_count;
	const char *filter;		 /* the starting filter; NULL is "*" */
	const char *const *functions;	 /* [FILE:]GLOB, for spans in category "function" */
	const char *const *descriptions; /* files that describe stock probes */
	const char *user;     /* a name or uid: runs the command, and opens and owns the outputs */
	uint64_t buffer_size; /* of all rings together */
	uint64_t max_string;
	uint64_t min_duration_ns;
	uint64_t sample;   /* keep one outermost span in this many */
	uint64_t stack_hz; /* the rate of kernel.cpu */
	traceprobe_warning_fn *on_warning;
	void *context;
	enum traceprobe_follow follow;
	bool paused;
	bool command_stdout_to_stderr; /* for when the trace itself goes to stdout */
	/* One for each of `functions`: KEY=VALUE[:TYPE],… or "*", or "" for none. */
	const char *const *function_args;
	/* More targets, now and later: by a glob of their name, by cgroup, or by systemd unit. */
	const char *const *comms, *const *cgroups, *const *units;
	uint64_t min_wait_ns; /* the shortest wait that kernel.wait records */
	double max_overhead;  /* the percentage of a thread's time in traps at which sites go off */
	enum traceprobe_engine engine;
};

struct traceprobe_output_options {
	size_t size;
	const char *target; /* a path or pattern, "-", "unix:PATH" or "tcp:HOST:PORT" */
	const char *format; /* NULL: by the extension */
	uint64_t rotate_size;
	uint64_t rotate_time_ns;
	uint64_t keep;
	uint64_t flight_recorder_size;
	const char *const *triggers; /* NAME[>TIME] */
	uint64_t slow_requests_ns;   /* keep only requests that failed or lasted this long */
	const char *const *redact;   /* globs of the keys whose values are left out */
	const char *service;	     /* NULL: OTEL_SERVICE_NAME, or else each process's name */
	bool reconnect;		     /* a socket connects again, and starts a new trace */
	bool resume;		     /* {rotation} goes on after the highest part that is there */
};

enum traceprobe_phase {
	TRACEPROBE_PHASE_NEW,
	TRACEPROBE_PHASE_RECORDING,
	TRACEPROBE_PHASE_FINISHING, /* recording has ended, and outputs are catching up */
	TRACEPROBE_PHASE_DONE,
};

/* Pointers in a status are valid until the next call on the session. */
struct traceprobe_session_status {
	size_t size;
	enum traceprobe_phase phase;
	bool paused;
	bool slow_detach;  /* this kernel takes about 0.1 s to remove each attached site */
	pid_t command_pid; /* 0 if there is no command; it is the caller's child to wait for */
	uint64_t events;   /* probe hits received */
	uint64_t lost;	   /* and dropped */
	uint64_t backlog;  /* bytes of records that the slowest output has yet to take */
	uint64_t sites;	   /* being recorded */
	const pid_t *pids; /* the traced processes that are alive */
	size_t pid_count;
	size_t output_count;
	/* The starting filter, whose token is 0, and then the subscriptions. */
	const char *const *filters;
	const uint64_t *tokens;
	size_t filter_count;
};

struct traceprobe_output_status {
	size_t size;
	const char *path; /* of the latest part; the target as given until there is one */
	const char *format;
	uint64_t parts;	 /* files written, the current one included */
	uint64_t events; /* probe hits written */
	uint64_t lost;	 /* dropped on the way, or because this output failed */
	const struct traceprobe_error *error; /* why it failed, or NULL */
};

/* Checks the options and the target, and loads the BPF programs. Nothing is traced yet. */
struct traceprobe_session *traceprobe_session_open(const struct traceprobe_session_options *options,
						   struct traceprobe_error *error);

/* Before start. An existing file keeps its content until recording begins. */
int traceprobe_session_add_output(struct traceprobe_session *session,
				  const struct traceprobe_output_options *options,
				  struct traceprobe_error *error);

/* Before start. `filter` narrows what the session records, for this listener; NULL is all of it. */
int traceprobe_session_listen(struct traceprobe_session *session, const char *filter,
			      traceprobe_event_fn *on_event, void *context,
			      struct traceprobe_error *error);

/* Attaches, and launches the command if there is one. When it returns 0, events are recorded. */
int traceprobe_session_start(struct traceprobe_session *session, struct traceprobe_error *error);

/* Polls readable when dispatch has work. The session owns it. */
int traceprobe_session_fd(const struct traceprobe_session *session);

/*
 * Runs pending callbacks, without waiting for more. Returns 1 while the session goes on, and 0 once
 * it has stopped, or its targets have all exited, and every output is complete.
 */
int traceprobe_session_dispatch(struct traceprobe_session *session);

/*
 * A category is recorded while the starting filter or any subscription selects it and the session
 * is not paused. Each of these returns once its change is in force.
 */
int traceprobe_session_subscribe(struct traceprobe_session *session, const char *filter,
				 uint64_t *token, struct traceprobe_error *error);
int traceprobe_session_unsubscribe(struct traceprobe_session *session, uint64_t token,
				   struct traceprobe_error *error);
int traceprobe_session_set_filter(struct traceprobe_session *session, const char *filter,
				  struct traceprobe_error *error);
int traceprobe_session_set_paused(struct traceprobe_session *session, bool paused,
				  struct traceprobe_error *error);

/*
 * Start the next part of each output that has {rotation} in its name, or write each flight
 * recorder's window. Both cover all that fired before the call, and return once it is written.
 */
int traceprobe_session_rotate(struct traceprobe_session *session, struct traceprobe_error *error);
int traceprobe_session_snapshot(struct traceprobe_session *session, struct traceprobe_error *error);

/* Ends recording. Outputs then catch up, so go on dispatching. */
void traceprobe_session_stop(struct traceprobe_session *session);

int traceprobe_session_get_status(struct traceprobe_session *session,
				  struct traceprobe_session_status *status);
int traceprobe_session_get_output_status(struct traceprobe_session *session, size_t index,
					 struct traceprobe_output_status *status);

/* Stops, completes the outputs, detaches and frees. A launched command runs on. NULL is fine. */
void traceprobe_session_close(struct traceprobe_session *session);

struct traceprobe_list_options {
	size_t size;
	const char *path; /* an ELF file, or NULL for all the files that `pid` has loaded */
	pid_t pid;
	const char *filter; /* NULL lists every site, those that are off by default too */
	const char *const *descriptions;
	void (*on_site)(void *context, const struct traceprobe_site *site);
	traceprobe_warning_fn *on_warning;
	void *context;
	const char *const *functions, *const *function_args; /* as for a session */
};

/* Calls `on_site` for each site, and returns how many there were. Needs no BPF privileges. */
int traceprobe_list_sites(const struct traceprobe_list_options *options,
			  struct traceprobe_error *error);

enum traceprobe_verdict {
	TRACEPROBE_VERDICT_GOOD,
	TRACEPROBE_VERDICT_LIMITED, /* tracing works, at some cost */
	TRACEPROBE_VERDICT_BAD,
};

/* `finding` names the remedy too, unless the verdict is good. */
typedef void traceprobe_check_fn(void *context, const char *subject,
				 enum traceprobe_verdict verdict, const char *finding);

/* Checks each thing that a session needs of the kernel and of this process. */
void traceprobe_check_system(traceprobe_check_fn *on_check, void *context);

/* "250us", "1.5s", "2m" or bare seconds; "64K", "16M", "1G" or bare bytes. */
int traceprobe_parse_time(const char *text, uint64_t *ns, struct traceprobe_error *error);
int traceprobe_parse_size(const char *text, uint64_t *bytes, struct traceprobe_error *error);

#ifdef __cplusplus
}
#endif

#endif
