#include "engine/bpf/tracker.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <traceprobe/session.h>

#include "engine/bpf/requests.h"
#include "sites/mappings.h"
#include "sites/sources.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

#define TICK_MS 100
#define DEFAULT_GATE_LIMIT_NS (2 * NS_PER_S)
#define LONGEST_GATE_LIMIT_NS (10 * NS_PER_S)
#define LINGER_NS (200 * NS_PER_MS)
/* Closing a perf event keeps us from opening one, so that waits until the targets are quiet. */
#define SLOW_LINGER_NS (3 * NS_PER_S)

static int gate_limit_set(struct control_state *control, struct traceprobe_error *error)
{
	const char *text = getenv("TRACEPROBE_MAX_WAIT");
	uint64_t ns = DEFAULT_GATE_LIMIT_NS;

	if (text && *text &&
	    (traceprobe_parse_time(text, &ns, error) < 0 || ns > LONGEST_GATE_LIMIT_NS))
		return error_usage(
			error,
			"TRACEPROBE_MAX_WAIT is \"%.40s\": give a time such as 5s, and 10s at most",
			text);
	control->gate_limit_ns = ns;
	return 0;
}

int tracker_init(struct tracker *tracker, struct engine_host *host, unsigned share,
		 struct programs *programs, struct traceprobe_error *error)
{
	struct targets *targets = &tracker->targets;
	struct attacher *attacher = &targets->attacher;

	tracker->host = host;
	targets->warnings = host->warnings;
	targets->follow = programs->settings.follow;
	attacher->programs = tracker->programs = programs;
	attacher->files = (struct files){ .host = host, .share = share };
	link_pool_init(&attacher->links, programs);
	tracker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (tracker->wake_fd < 0)
		return features_explain("make a descriptor", errno, error);
	if (gate_limit_set(programs->control, error) < 0 ||
	    context_init(&tracker->context, host, programs, error) < 0)
		return -error->errnum;
	return ring_open(&tracker->requests, programs->requests.fd, programs->requests.size, error);
}

/* The pidfd shows whether the id still meant this process once BPF had begun to watch it. */
static int process_watch(struct tracker *tracker, pid_t pid, struct traceprobe_error *error)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct pollfd exited = { pidfd, POLLIN, 0 };

	if (programs_add_process(tracker->programs, pid) < 0)
		return error_system(error, E2BIG,
				    "a session has room for %d processes: trace fewer",
				    CONTROL_MAX_PROCESSES);
	if (pidfd < 0 || poll(&exited, 1, 0) != 0) {
		programs_remove_process(tracker->programs, pid);
		return error_system(error, ESRCH, "process %d has exited: name one that is running",
				    pid);
	}
	return targets_add(&tracker->targets, pid, 0) ? 0 : error_no_memory(error);
}

/* A child that is made meanwhile is caught by BPF if its parent is watched, or else next round. */
static int descendants_watch(struct tracker *tracker, struct traceprobe_error *error)
{
	for (bool grew = true; grew;) {
		process_tree tree = { 0 };
		bool is_whole = process_tree_read(&tree);

		grew = false;
		ARRAY_EACH(process, tree)
			if (process->pid != getpid() &&
			    targets_find(&tracker->targets, process->parent) &&
			    !programs_has_process(tracker->programs, process->pid))
				grew |= process_watch(tracker, process->pid, NULL) == 0;
		free(tree.items);
		if (!is_whole)
			return error_system(error, EIO,
					    "cannot list the processes in /proc: is it mounted?");
	}
	return 0;
}

int tracker_add_running(struct tracker *tracker, pid_t pid, struct traceprobe_error *error)
{
	int result = process_watch(tracker, pid, error);

	if (result == 0)
		result =
			target_scan(&tracker->targets, targets_find(&tracker->targets, pid), error);
	return result == 0 && tracker->targets.follow ? descendants_watch(tracker, error) : result;
}

int tracker_add_launched(struct tracker *tracker, pid_t pid, const char *path,
			 struct traceprobe_error *error)
{
	int result = process_watch(tracker, pid, error);
	struct target *target;

	if (result < 0)
		return result;
	target = targets_find(&tracker->targets, pid);
	target->is_launched = true;
	result = target_prepare(&tracker->targets, target, pid, path, error);
	/* It has run nothing yet, so it has no batches. */
	tracker->targets.attacher.batches_known_ns = 0;
	return result;
}

int tracker_enable(struct tracker *tracker, struct traceprobe_error *error)
{
	uint64_t now, known_ns;
	int result = targets_extend(&tracker->targets, error);

	result = result < 0 ? result : context_extend(&tracker->context, error);
	if (result < 0)
		return result;
	now = clock_now();
	known_ns = tracker->targets.attacher.batches_known_ns;
	if (now < known_ns)
		thread_sleep(known_ns - now);
	programs_admit(tracker->programs, &tracker->host->catalog);
	return 0;
}

void tracker_settle(struct tracker *tracker)
{
	programs_admit(tracker->programs, &tracker->host->catalog);
	context_settle(&tracker->context);
	targets_trim(&tracker->targets);
	tracker->applied_ns = clock_now();
}

void tracker_stop(struct tracker *tracker)
{
	programs_admit(tracker->programs, &tracker->host->catalog);
	requests_conclude(tracker);
	tracker->programs->control->recording = 0;
	context_settle(&tracker->context);
	eventfd_write(tracker->wake_fd, 1);
}

bool tracker_status(struct tracker *tracker, struct engine_status *status)
{
	const struct targets *targets = &tracker->targets;

	status->sites += targets_site_count(targets);
	status->has_targets |= targets->table || programs_next_process(tracker->programs, 0);
	status->is_slow_to_detach |= !tracker->programs->features.has_multi;
	for (const struct target *target = targets->table; target; target = target->hh.next)
		if (!ARRAY_PUSH(status->pids, target->pid))
			return false;
	return true;
}

static void housekeep(struct tracker *tracker)
{
	struct control_state *control = tracker->programs->control;
	uint64_t now = clock_now();

	control->gate_ignored = 0;
	requests_catch_up(tracker, now);
	if (tracker->applied_ns && tracker->applied_ns < tracker->swept_ns) {
		tracker->applied_ns = 0;
		targets_rest_pools(&tracker->targets);
	}
	if (control->untracked && !tracker->untracked_seen++)
		warnings_add(
			&tracker->targets.warnings,
			"a session has room for %d processes, and some descendants are not traced",
			CONTROL_MAX_PROCESSES);
	if (tracker->programs->features.has_multi)
		targets_expire(&tracker->targets, now - LINGER_NS);
	else
		targets_expire(&tracker->targets,
			       now - tracker->last_gate_ns > SLOW_LINGER_NS ? now : 0);
	tracker->host->review(tracker->host);
}

/* Serves one request, or keeps house if there is none. Returns whether to go on at once. */
static bool tracker_step(struct tracker *tracker, bool *is_done)
{
	struct request_with_path asked = { 0 };
	LOCKED(&tracker->host->catalog.lock);
	bool is_asked;

	*is_done = !tracker->host->catalog.is_recording;
	is_asked = !*is_done && ring_take(&tracker->requests, &asked, sizeof(asked));
	link_pool_hold(&tracker->targets.attacher.links, is_asked);
	if (is_asked)
		request_serve(tracker, &asked);
	else if (!*is_done)
		housekeep(tracker);
	return is_asked;
}

static void *tracker_run(void *context)
{
	struct tracker *tracker = context;
	struct pollfd fds[] = { { tracker->programs->requests.fd, POLLIN, 0 },
				{ tracker->wake_fd, POLLIN, 0 } };
	bool is_done = false;

	thread_hurry();
	while (!is_done) {
		if (tracker_step(tracker, &is_done) || is_done)
			continue;
		/* The ring polls readable for a request that is still being written, too. */
		if (ring_is_blocked(&tracker->requests))
			thread_sleep(NS_PER_MS / 20);
		else
			poll(fds, COUNT_OF(fds), TICK_MS);
	}
	return NULL;
}

int tracker_start(struct tracker *tracker, struct traceprobe_error *error)
{
	int result;

	/* Gates hold from here on, so one more look finds all that was loaded before. */
	tracker->programs->control->recording = 1;
	for (struct target *target = tracker->targets.table; target; target = target->hh.next)
		if (!target->executing_tid &&
		    (result = target_scan(&tracker->targets, target, error)) < 0 &&
		    result != -ESRCH)
			return result;
	result = thread_start(&tracker->thread, "tp-attach", tracker_run, tracker, error);
	tracker->is_running = result == 0;
	return result;
}

void tracker_detach(struct tracker *tracker)
{
	while (tracker->targets.table)
		targets_remove(&tracker->targets, tracker->targets.table);
	targets_expire(&tracker->targets, UINT64_MAX);
}

void tracker_end(struct tracker *tracker)
{
	struct attacher *attacher = &tracker->targets.attacher;

	if (tracker->is_running)
		pthread_join(tracker->thread, NULL);
	context_end(&tracker->context);
	link_pool_end(&attacher->links);
	files_free(&attacher->files);
	ring_close(&tracker->requests);
	cleanup_fd(&tracker->wake_fd);
}
