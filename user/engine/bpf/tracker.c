#include "engine/bpf/tracker.h"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <traceprobe/session.h>

#include "engine/bpf/scan.h"
#include "engine/bpf/selectors.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

#define TICK_MS 100
#define LOWEST_REAL_TIME 98
#define DEFAULT_HOLD_LIMIT_NS (2 * NS_PER_S)
#define LONGEST_HOLD_LIMIT_NS (10 * NS_PER_S)
#define LINGER_NS (200 * NS_PER_MS)
/* Closing a perf event keeps us from opening one, so that waits until the targets are quiet. */
#define SLOW_LINGER_NS (3 * NS_PER_S)

static int hold_limit_set(struct control_state *control, struct traceprobe_error *error)
{
	const char *text = getenv("TRACEPROBE_MAX_WAIT");
	uint64_t ns = DEFAULT_HOLD_LIMIT_NS;

	if (text && *text &&
	    (traceprobe_parse_time(text, &ns, error) < 0 || ns > LONGEST_HOLD_LIMIT_NS))
		return error_usage(
			error,
			"TRACEPROBE_MAX_WAIT is \"%.40s\": give a time such as 5s, and 10s at most",
			text);
	control->hold_limit_ns = ns;
	return 0;
}

int tracker_init(struct tracker *tracker, struct engine_host *host, unsigned share,
		 struct programs *programs, struct traceprobe_error *error)
{
	struct requests *requests = &tracker->requests;
	struct attacher *attacher = &requests->targets.attacher;

	requests->host = host;
	attacher->programs = requests->programs = programs;
	attacher->files = (struct files){ .host = host, .share = share };
	link_pool_init(&attacher->links, programs);
	overhead_init(&requests->overhead, &requests->targets, host->options.max_overhead);
	attacher->can_inherit = !programs->features.can_hold && uprobe_events_tidy();
	if (!programs->features.can_hold && !attacher->can_inherit &&
	    programs_has_children(programs))
		warnings_add(&host->warnings,
			     "this kernel needs tracefs to follow children from their start, so "
			     "they may be attached late: run with sudo, or with CAP_SYS_ADMIN");
	tracker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (tracker->wake_fd < 0)
		return features_explain("make a descriptor", errno, error);
	if (hold_limit_set(programs->control, error) < 0 ||
	    context_init(&requests->context, host, programs, error) < 0)
		return -error->errnum;
	return ring_open(&tracker->ring, programs->requests.fd, programs->requests.size, error);
}

/* The pidfd shows whether the id still meant this process once BPF had begun to watch it. */
static struct target *process_watch(struct requests *requests, pid_t pid,
				    struct traceprobe_error *error)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct pollfd exited = { pidfd, POLLIN, 0 };
	struct target *target = NULL;

	if (programs_add_process(requests->programs, pid) < 0) {
		error_system(error, E2BIG, "a session has room for %d processes: trace fewer",
			     CONTROL_MAX_PROCESSES);
	} else if (pidfd < 0 || poll(&exited, 1, 0) != 0) {
		programs_remove_process(requests->programs, pid);
		error_system(error, ESRCH, "process %d has exited: name one that is running", pid);
	} else if (!(target = targets_add(&requests->targets, pid))) {
		error_no_memory(error);
	}
	return target;
}

/* A child that is made meanwhile is caught by BPF if its parent is watched, or else next round. */
static int descendants_watch(struct requests *requests, struct traceprobe_error *error)
{
	for (bool grew = true; grew;) {
		process_tree tree = { 0 };
		bool is_whole = process_tree_read(&tree);

		grew = false;
		ARRAY_EACH(process, tree)
			if (process->pid != getpid() &&
			    targets_find(&requests->targets, process->parent) &&
			    !programs_has_process(requests->programs, process->pid))
				grew |= process_watch(requests, process->pid, NULL) != NULL;
		free(tree.items);
		if (!is_whole)
			return error_system(error, EIO,
					    "cannot list the processes in /proc: is it mounted?");
	}
	return 0;
}

int tracker_add_running(struct tracker *tracker, pid_t pid, struct traceprobe_error *error)
{
	struct requests *requests = &tracker->requests;
	struct target *target = process_watch(requests, pid, error);

	if (!target ||
	    (requests->programs->settings.follow && descendants_watch(requests, error) < 0))
		return -error->errnum;
	return scan_process(&requests->targets, target, error);
}

int tracker_add_launched(struct tracker *tracker, pid_t pid, const char *path,
			 struct traceprobe_error *error)
{
	struct targets *targets = &tracker->requests.targets;
	struct target *target;
	int result;

	if (requests_hear_calls(&tracker->requests, error) < 0 ||
	    !(target = process_watch(&tracker->requests, pid, error)))
		return -error->errnum;
	target->state = TARGET_LAUNCHED;
	result = scan_program(targets, target, pid, path, error);
	/* It has run nothing yet, so it has no batches. */
	targets->attacher.batches_known_ns = 0;
	return result;
}

int tracker_enable(struct tracker *tracker, struct traceprobe_error *error)
{
	struct requests *requests = &tracker->requests;
	uint64_t now, known_ns;
	int result;

	if (!context_is_selected_alone(&requests->host->catalog) &&
	    requests_hear_calls(requests, error) < 0)
		return -error->errnum;
	result = targets_extend(&requests->targets, error);
	known_ns = requests->targets.attacher.batches_known_ns;
	result = result < 0 ? result : context_extend(&requests->context, error);
	if (result < 0)
		return result;
	now = clock_now();
	if (now < known_ns)
		thread_sleep(known_ns - now);
	programs_admit(requests->programs, &requests->host->catalog);
	return 0;
}

void tracker_settle(struct tracker *tracker)
{
	struct requests *requests = &tracker->requests;

	programs_admit(requests->programs, &requests->host->catalog);
	context_settle(&requests->context);
	targets_trim(&requests->targets);
	tracker->applied_ns = clock_now();
}

static void misses_count(struct tracker *tracker)
{
	const struct programs *programs = tracker->requests.programs;
	uint64_t misses = programs_missed_events(programs);

	__atomic_add_fetch(&programs->control->lost, misses - TAKE(tracker->misses_counted, misses),
			   __ATOMIC_RELAXED);
}

void tracker_stop(struct tracker *tracker)
{
	struct requests *requests = &tracker->requests;

	programs_admit(requests->programs, &requests->host->catalog);
	requests_conclude(requests);
	requests->programs->control->recording = 0;
	misses_count(tracker);
	context_settle(&requests->context);
	scopes_warn(&requests->targets.attacher);
	eventfd_write(tracker->wake_fd, 1);
}

bool tracker_status(struct tracker *tracker, struct engine_status *status)
{
	const struct programs *programs = tracker->requests.programs;
	const struct targets *targets = &tracker->requests.targets;

	status->sites += targets_site_count(targets);
	status->has_targets |=
		targets->table || programs->settings.selects || programs_next_process(programs, 0);
	status->is_slow_to_detach |= !programs->features.has_multi;
	for (const struct target *target = targets->table; target; target = target->hh.next)
		if (!ARRAY_PUSH(status->pids, target->pid))
			return false;
	return true;
}

static void housekeep(struct tracker *tracker, uint64_t now)
{
	struct requests *requests = &tracker->requests;
	struct attacher *attacher = &requests->targets.attacher;

	tracker->next_tick_ns = now + TICK_MS * NS_PER_MS;
	requests_catch_up(requests, now);
	misses_count(tracker);
	if (tracker->applied_ns && tracker->applied_ns < tracker->swept_ns) {
		tracker->applied_ns = 0;
		targets_rest_pools(&requests->targets);
	}
	if (requests->programs->control->untracked && !tracker->untracked_seen++)
		warnings_add(
			&requests->host->warnings,
			"a session has room for %d processes, and some descendants are not traced",
			CONTROL_MAX_PROCESSES);
	/* That reads every process's map, so it gets a tenth of our time at most. */
	if (now >= tracker->next_warning_ns) {
		scopes_warn(attacher);
		tracker->next_warning_ns = now + 10 * (clock_now() - now);
	}
	if (requests->programs->features.can_hold)
		scopes_expire(attacher, now - LINGER_NS, 0);
	else
		scopes_expire(attacher, now - requests->last_gate_ns > SLOW_LINGER_NS ? now : 0, 0);
	requests->host->review(requests->host);
}

/*
 * Held threads spin. A crowd of them would take most of our CPU, and a real-time one all of it. So
 * we wait at the highest priority, if we may, and work just above those that may be held. The
 * numbers are the kernel's own, in which less is higher.
 */
static void priority_set(struct tracker *tracker, int priority)
{
	struct sched_param level = { priority < CONTROL_NORMAL_PRIORITY ? 99 - MAX(priority, 0)
									: 0 };
	int policy = level.sched_priority ? SCHED_FIFO : SCHED_OTHER;

	if (pthread_setschedparam(tracker->thread, policy | SCHED_RESET_ON_FORK, &level) != 0)
		priority = CONTROL_NORMAL_PRIORITY;
	tracker->requests.programs->control->tracker_priority = priority;
}

/* Serves one request, or keeps house if there is none. Returns whether to go on at once. */
static bool tracker_step(struct tracker *tracker, bool *is_done)
{
	struct requests *requests = &tracker->requests;
	struct control_state *control = requests->programs->control;
	struct long_request asked = { 0 };
	LOCKED(&requests->host->catalog.lock);
	uint64_t now = clock_now();
	__u64 *answer;
	bool is_asked, keeps_house;

	*is_done = !requests->host->catalog.is_recording;
	is_asked = !*is_done && ring_take(&tracker->ring, &asked, sizeof(asked));
	link_pool_hold(&requests->targets.attacher.links, is_asked);
	keeps_house = !*is_done && (now >= tracker->next_tick_ns + (is_asked ? NS_PER_S : 0) ||
				    (!is_asked && !requests->targets.table));
	if (!is_asked)
		control->holds_ignored = 0;
	if (!is_asked && !keeps_house)
		return false;
	priority_set(tracker, MIN(control->held_priority - 1,
				  is_asked ? LOWEST_REAL_TIME : CONTROL_NORMAL_PRIORITY));
	if (is_asked)
		request_serve(requests, &asked);
	if (keeps_house)
		housekeep(tracker, now);
	priority_set(tracker, 0);
	answer = &control->answered[asked.request.ticket % CONTROL_TICKETS];
	if (asked.request.ticket > *answer)
		__atomic_store_n(answer, asked.request.ticket, __ATOMIC_RELEASE);
	return is_asked;
}

static void *tracker_run(void *context)
{
	struct tracker *tracker = context;
	const struct programs *programs = tracker->requests.programs;
	struct pollfd fds[] = { { programs->requests.fd, POLLIN, 0 },
				{ tracker->wake_fd, POLLIN, 0 } };
	bool is_done = false;

	thread_hurry();
	programs_look_around(programs);
	while (!is_done) {
		if (tracker_step(tracker, &is_done) || is_done)
			continue;
		/* The ring polls readable for a request that is still being written, too. */
		if (ring_is_blocked(&tracker->ring))
			thread_sleep(NS_PER_MS / 20);
		else
			poll(fds, COUNT_OF(fds), TICK_MS);
	}
	return NULL;
}

int tracker_start(struct tracker *tracker, struct traceprobe_error *error)
{
	struct requests *requests = &tracker->requests;
	int result;

	/* Threads are held from here on, so one more look finds all that was loaded before. */
	requests->programs->control->held_priority = CONTROL_NORMAL_PRIORITY + 1;
	requests->programs->control->recording = 1;
	if (selectors_find_running(requests->programs, error) < 0)
		return -error->errnum;
	for (pid_t pid = 0; (pid = programs_next_process(requests->programs, pid));)
		if (!targets_add(&requests->targets, pid))
			return error_no_memory(error);
	if (requests->programs->settings.selects && requests->programs->settings.follow &&
	    descendants_watch(requests, error) < 0)
		return -error->errnum;
	for (struct target *target = requests->targets.table; target; target = target->hh.next)
		if (target->state != TARGET_LAUNCHED &&
		    (result = scan_process(&requests->targets, target, error)) < 0 &&
		    result != -ESRCH)
			return result;
	result = thread_start(&tracker->thread, "tp-attach", tracker_run, tracker, error);
	tracker->is_running = result == 0;
	if (tracker->is_running)
		priority_set(tracker, 0);
	return result;
}

void tracker_detach(struct tracker *tracker)
{
	struct targets *targets = &tracker->requests.targets;

	while (targets->table)
		targets_remove(targets, targets->table);
	scopes_expire(&targets->attacher, UINT64_MAX, 0);
}

void tracker_end(struct tracker *tracker)
{
	struct requests *requests = &tracker->requests;

	if (tracker->is_running)
		pthread_join(tracker->thread, NULL);
	context_end(&requests->context);
	overhead_end(&requests->overhead);
	link_pool_end(&requests->targets.attacher.links);
	files_free(&requests->targets.attacher.files);
	ring_close(&tracker->ring);
	cleanup_fd(&tracker->wake_fd);
}
