#include "engine/bpf/requests.h"

#include "engine/bpf/runtime.h"
#include "support/cleanup.h"
#include "support/clock.h"

/* Most children run another program at once, and need no run-time categories of their own. */
#define FORK_RESCAN_NS (50 * NS_PER_MS)
/* By then an exec that we prepared for has failed. */
#define EXEC_RESCAN_NS NS_PER_S

static struct record_stamp stamp_of(pid_t pid, enum record_type type, uint32_t size)
{
	return (struct record_stamp){
		{ size, type, 0 }, (uint32_t)pid, (uint32_t)pid, .time = clock_now()
	};
}

/* Switches on the categories that new code has brought. */
static void categories_switch(struct tracker *tracker)
{
	programs_admit(tracker->programs, &tracker->host->catalog);
	catalog_switch(&tracker->host->catalog);
}

static void gap_mark(struct tracker *tracker, pid_t pid)
{
	struct record_stamp notice = stamp_of(pid, RECORD_NOTICE, sizeof(notice));

	notice.id = RECORD_NOTICE_ATTACHED_LATE;
	spool_append(tracker->host->catalog.spool, &notice.head);
}

/* Recording goes on after a failure, which the user and the trace are both told of. */
static bool outcome_note(struct tracker *tracker, const struct target *target, int result,
			 const struct traceprobe_error *error)
{
	if (result == 0 || result == -ESRCH)
		return result == 0;
	gap_mark(tracker, target->pid);
	if (strcmp(tracker->last_warning, error->message) != 0)
		warnings_add(&tracker->targets.warnings, "%s", error->message);
	memcpy(tracker->last_warning, error->message, sizeof(tracker->last_warning));
	return false;
}

static bool rescan(struct tracker *tracker, struct target *target)
{
	struct traceprobe_error error;

	target->rescan_ns = target->executing_tid ? target->rescan_ns : 0;
	return outcome_note(tracker, target, target_scan(&tracker->targets, target, &error),
			    &error);
}

static bool has_registry(const struct target *target)
{
	ARRAY_EACH(use, target->uses)
		if (use->attachment->file->object->registry.semaphores)
			return true;
	return false;
}

static bool has_loader(const struct target *target)
{
	ARRAY_EACH(use, target->uses)
		if (use->attachment->file->object->interpreter)
			return true;
	return false;
}

/* The new program is running already. What we attach to only now may have fired unseen. */
static void executed_serve(struct tracker *tracker, struct target *target, uint32_t how)
{
	bool was_gated = TAKE(target->is_launched, false) || how & REQUEST_EXECUTED_GATED;
	bool lost_filter = how & REQUEST_EXECUTED_BY_THREAD && !target->is_leaderless &&
			   !tracker->targets.follow;
	bool ran_ahead = lost_filter || how & REQUEST_EXECUTED_EARLY;
	uint64_t attached = tracker->targets.attacher.groups_attached;

	target->executing_tid = 0;
	target->rescan_ns = 0;
	target->is_leaderless |= lost_filter;
	ARRAY_EACH(use, target->uses)
		runtime_clear(use);
	if (TAKE(target->loader_will_wait, false) && was_gated)
		return;
	if (!rescan(tracker, target))
		target->may_have_run_unseen |= !was_gated;
	else if (attached == tracker->targets.attacher.groups_attached && !ran_ahead)
		return;
	else if (has_loader(target))
		target->may_have_run_unseen = true;
	else
		gap_mark(tracker, target->pid);
}

/* The kernel's pid filter goes by the main thread. Perf events stop firing when that exits. */
static void leader_exit_serve(struct tracker *tracker, struct target *target)
{
	bool has_gap = !target->is_leaderless && !tracker->programs->features.has_multi &&
		       !tracker->targets.follow;

	target->is_leaderless = true;
	if (rescan(tracker, target) && has_gap)
		gap_mark(tracker, target->pid);
}

/* The stream has forgotten a process that has exited, so its mark brings a name and an end. */
static void exit_serve(struct tracker *tracker, struct target *target, const char *name)
{
	struct record_names names = { .stamp = stamp_of(target->pid, RECORD_NAMES, sizeof(names)) };
	struct record_stamp end;

	if (target->may_have_run_unseen) {
		memcpy(names.thread, name, sizeof(names.thread));
		memcpy(names.process, name, sizeof(names.process));
		spool_append(tracker->host->catalog.spool, &names.stamp.head);
		gap_mark(tracker, target->pid);
		end = stamp_of(target->pid, RECORD_THREAD_END, sizeof(end));
		spool_append(tracker->host->catalog.spool, &end.head);
	}
	targets_remove(&tracker->targets, target);
}

static void gate_serve(struct tracker *tracker, struct target *target,
		       struct request_with_path *asked)
{
	pid_t tid = (pid_t)asked->request.tid;
	struct traceprobe_error error;

	tracker->last_gate_ns = clock_now();
	asked->path[sizeof(asked->path) - 1] = '\0';
	target->is_leaderless |= asked->request.type == REQUEST_GATE_THREAD_EXIT;
	target->is_at_libc_gate = asked->request.type == REQUEST_GATE_THREAD_EXIT ||
				  asked->request.type == REQUEST_GATE_EXEC;
	if (asked->request.type == REQUEST_GATE_EXEC) {
		outcome_note(tracker, target,
			     target_prepare(&tracker->targets, target, tid, asked->path, &error),
			     &error);
		target->rescan_ns = clock_now() + EXEC_RESCAN_NS;
		return;
	}
	if (target->executing_tid == tid)
		target->executing_tid = 0;
	if (rescan(tracker, target))
		target->may_have_run_unseen = false;
}

void request_serve(struct tracker *tracker, struct request_with_path *asked)
{
	const struct request *request = &asked->request;
	struct control_state *control = tracker->programs->control;
	pid_t pid = (pid_t)request->pid,
	      parent = request->type == REQUEST_FORK ? (pid_t)request->other : 0;
	/* The main thread may tell of its exit after the last thread has told of the process's. */
	struct target *target = request->type == REQUEST_LEADER_EXIT
					? targets_find(&tracker->targets, pid)
					: targets_add(&tracker->targets, pid, parent);

	if (!target)
		return;
	context_note(&tracker->context, request);
	target->is_at_libc_gate = false;
	if (request->type == REQUEST_FORK && has_registry(target))
		target->rescan_ns = clock_now() + FORK_RESCAN_NS;
	else if (request->type == REQUEST_EXIT)
		exit_serve(tracker, target, request->name);
	else if (request->type == REQUEST_LEADER_EXIT)
		leader_exit_serve(tracker, target);
	else if (request->type == REQUEST_EXECUTED)
		executed_serve(tracker, target, request->other);
	else if (request->type >= REQUEST_GATE_LOADER)
		gate_serve(tracker, target, asked);
	categories_switch(tracker);
	if (request->ticket > control->answered[request->ticket % CONTROL_GATES])
		__atomic_store_n(&control->answered[request->ticket % CONTROL_GATES],
				 request->ticket, __ATOMIC_RELEASE);
}

/* Starts again from BPF's table of processes, which is always right. */
static void reconcile(struct tracker *tracker)
{
	struct target *target, *next;

	for (pid_t pid = 0; (pid = programs_next_process(tracker->programs, pid));)
		targets_add(&tracker->targets, pid, 0);
	HASH_ITER(hh, tracker->targets.table, target, next)
		if (programs_has_process(tracker->programs, target->pid))
			rescan(tracker, target);
		else
			targets_remove(&tracker->targets, target);
}

void requests_catch_up(struct tracker *tracker, uint64_t now)
{
	uint64_t drops = tracker->programs->control->requests_dropped;
	bool has_looked = drops != TAKE(tracker->drops_seen, drops);

	if (has_looked)
		reconcile(tracker);
	for (struct target *target = tracker->targets.table; target; target = target->hh.next) {
		if (!target->rescan_ns || now < target->rescan_ns)
			continue;
		target->executing_tid = 0;
		target->loader_will_wait = target->is_at_libc_gate = false;
		has_looked |= rescan(tracker, target);
	}
	if (has_looked)
		categories_switch(tracker);
}

void requests_conclude(struct tracker *tracker)
{
	for (struct target *target = tracker->targets.table; target; target = target->hh.next)
		if (target->may_have_run_unseen)
			gap_mark(tracker, target->pid);
}
