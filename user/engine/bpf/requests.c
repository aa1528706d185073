#include "engine/bpf/requests.h"

#include <signal.h>

#include "collect/labels.h"
#include "engine/bpf/scan.h"
#include "support/cleanup.h"
#include "support/clock.h"

/* Most children run another program at once, and need nothing of their own before that. */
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
static void categories_switch(struct requests *requests)
{
	programs_admit(requests->programs, &requests->host->catalog);
	catalog_switch(&requests->host->catalog);
}

static void gap_mark(struct requests *requests, pid_t pid)
{
	struct record_stamp notice = stamp_of(pid, RECORD_NOTICE, sizeof(notice));

	notice.id = RECORD_NOTICE_ATTACHED_LATE;
	spool_append(requests->host->catalog.spool, &notice.head);
}

/* Recording goes on after a failure, which the user and the trace are both told of. */
static void failure_note(struct requests *requests, const struct target *target, int result,
			 const struct traceprobe_error *error)
{
	if (result == 0 || result == -ESRCH)
		return;
	gap_mark(requests, target->pid);
	if (strcmp(requests->last_warning, error->message) != 0)
		warnings_add(&requests->host->warnings, "%s", error->message);
	memcpy(requests->last_warning, error->message, sizeof(requests->last_warning));
}

static uint64_t links_made(const struct requests *requests)
{
	return requests->targets.attacher.groups_attached;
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
		if (object_has_gate(use->attachment->file->object, GATE_LOADER))
			return true;
	return false;
}

static int fork_serve(struct requests *requests, struct target *child, pid_t parent_pid,
		      struct traceprobe_error *error)
{
	struct target *parent = targets_find(&requests->targets, parent_pid);
	uint64_t before = links_made(requests);
	int result = parent ? target_inherit(&requests->targets, child, parent, error)
			    : scan_process(&requests->targets, child, error);

	if (has_registry(child))
		child->rescan_ns = clock_now() + FORK_RESCAN_NS;
	if (!requests->programs->features.can_hold && links_made(requests) != before)
		gap_mark(requests, child->pid);
	return result;
}

/* Unless it can be held, the new program is running, and what we attach to only now may have fired.
 */
static int executed_serve(struct requests *requests, struct target *target, uint32_t how,
			  struct traceprobe_error *error)
{
	bool is_held = requests->programs->features.can_hold;
	bool was_gated = target->state == TARGET_LAUNCHED || how & REQUEST_EXECUTED_GATED;
	bool lost_filter = how & REQUEST_EXECUTED_BY_THREAD &&
			   !(target->traits & TARGET_LEADERLESS) &&
			   !programs_has_children(requests->programs);
	uint64_t before = links_made(requests);
	int result;

	target_restart(&requests->targets, target, is_held && how & REQUEST_EXECUTED_BY_THREAD);
	target->traits |= lost_filter && !is_held ? TARGET_LEADERLESS : 0;
	result = scan_process(&requests->targets, target, error);
	if (is_held || (result < 0 ? was_gated
				   : before == links_made(requests) && !lost_filter &&
					     !(how & REQUEST_EXECUTED_EARLY)))
		return result;
	if (result < 0 || has_loader(target))
		target->state = TARGET_UNSEEN;
	else
		gap_mark(requests, target->pid);
	return result;
}

static int mapped_serve(struct requests *requests, struct target *target,
			const struct request *request, struct traceprobe_error *error)
{
	uint64_t before = links_made(requests);
	int result = scan_mapping(&requests->targets, target, (pid_t)request->tid, request->range,
				  error);

	if (!request->ticket && links_made(requests) != before)
		target->state = TARGET_UNSEEN;
	return result;
}

/* The kernel's pid filter goes by the main thread. Perf events stop firing when that exits. */
static int leader_exit_serve(struct requests *requests, struct target *target,
			     struct traceprobe_error *error)
{
	bool has_gap = !(target->traits & TARGET_LEADERLESS) &&
		       !requests->programs->features.has_multi &&
		       !programs_has_children(requests->programs);
	int result;

	target->traits |= TARGET_LEADERLESS;
	result = scan_process(&requests->targets, target, error);
	if (result == 0 && has_gap)
		gap_mark(requests, target->pid);
	return result;
}

static int clock_serve(struct requests *requests, struct target *target,
		       struct traceprobe_error *error)
{
	target->traits |= TARGET_NO_CLOCK;
	ARRAY_EACH(use, target->uses) {
		const struct object *object = use->attachment->file->object;

		if (!object->pool.handover || object->pool.no_clock_semaphore)
			continue;
		use->attachment->forbids_clock = true;
		attachment_trim(use->attachment);
		warnings_add(
			&requests->host->warnings,
			"process %d may not read the cycle counter, so the buffered sites of %s "
			"are left out: build it again with these headers",
			target->pid, object->path);
	}
	return target_extend(&requests->targets, target, false, error);
}

/* The stream has forgotten a process that has exited, so its mark brings a name and an end. */
static void exit_serve(struct requests *requests, struct target *target,
		       const struct request *request)
{
	struct record_names names = { .stamp = stamp_of(target->pid, RECORD_NAMES, sizeof(names)) };
	struct spool *spool = requests->host->catalog.spool;
	struct record_stamp end;

	if (target->state == TARGET_UNSEEN) {
		memcpy(names.thread, request->name, sizeof(names.thread));
		memcpy(names.process, request->name, sizeof(names.process));
		spool_append(spool, &names.stamp.head);
		gap_mark(requests, target->pid);
		end = stamp_of(target->pid, RECORD_THREAD_END, sizeof(end));
		spool_append(spool, &end.head);
	}
	if (request->other == SIGTRAP && (target->uses.count || target->traits & TARGET_VALGRIND))
		warnings_add(
			&requests->host->warnings,
			"process %d (%.16s) died of SIGTRAP. If it copies its code, as Valgrind "
			"and a move to huge pages do, that was a breakpoint of ours: turn the "
			"copying off, or use --engine agent",
			target->pid, request->name);
	targets_remove(&requests->targets, target);
}

/* Nothing has held it, so whatever is attached only now may have fired. */
static int unheard_serve(struct requests *requests, struct target *target,
			 struct traceprobe_error *error)
{
	uint64_t before = links_made(requests);
	int result = requests_hear_calls(requests, error)
			     ?: scan_process(&requests->targets, target, error);

	if (links_made(requests) != before)
		gap_mark(requests, target->pid);
	return result;
}

static int gate_serve(struct requests *requests, struct target *target, struct long_request *asked,
		      struct traceprobe_error *error)
{
	pid_t tid = (pid_t)asked->request.tid;

	requests->last_gate_ns = clock_now();
	switch (asked->request.type) {
	case REQUEST_GATE_EXEC:
		asked->path[sizeof(asked->path) - 1] = '\0';
		if (target->state == TARGET_UNSEEN)
			gap_mark(requests, target->pid);
		target->state = TARGET_EXECUTING;
		target->rescan_ns = clock_now() + EXEC_RESCAN_NS;
		return scan_program(&requests->targets, target, tid, asked->path, error);
	case REQUEST_GATE_THREAD_EXIT:
		target->traits |= TARGET_LEADERLESS;
		return target_extend(&requests->targets, target, true, error);
	case REQUEST_GATE_REGISTRY:
		return scan_registries(&requests->targets, target, tid, error);
	default:
		/* Its mappings were told of before this. Gates in libc may have had to wait. */
		target->state = target->state == TARGET_UNSEEN ? TARGET_RUNNING : target->state;
		return target->traits & TARGET_LEADERLESS
			       ? target_extend(&requests->targets, target, false, error)
			       : 0;
	}
}

static int target_serve(struct requests *requests, struct target *target, bool is_new,
			struct long_request *asked, struct traceprobe_error *error)
{
	const struct request *request = &asked->request;

	switch (request->type) {
	case REQUEST_FORK:
		return fork_serve(requests, target, (pid_t)request->other, error);
	case REQUEST_UNTRACED_FORK:
		target->traits |= TARGET_HAS_COPIES;
		return 0;
	case REQUEST_SELECTED:
		if (is_new)
			context_adopt(&requests->context, target->pid);
		else
			labels_send(requests->host->catalog.spool, target->pid);
		return is_new ? scan_process(&requests->targets, target, error) : 0;
	case REQUEST_EXIT:
		exit_serve(requests, target, request);
		return 0;
	case REQUEST_LEADER_EXIT:
		return leader_exit_serve(requests, target, error);
	case REQUEST_EXECUTED:
		return executed_serve(requests, target, request->other, error);
	case REQUEST_MAPPED:
		return mapped_serve(requests, target, request, error);
	case REQUEST_MAPPED_UNHEARD:
		return unheard_serve(requests, target, error);
	case REQUEST_UNMAPPED:
		target_unmap(&requests->targets, target, request->range.start, request->range.size);
		return 0;
	case REQUEST_CLOCK_FORBIDDEN:
		return clock_serve(requests, target, error);
	case REQUEST_HOT:
		overhead_judge(&requests->overhead, request, &asked->hot);
		return 0;
	case REQUEST_WAIT:
		return 0;
	default:
		return gate_serve(requests, target, asked, error);
	}
}

void request_serve(struct requests *requests, struct long_request *asked)
{
	const struct request *request = &asked->request;
	struct target *target = targets_find(&requests->targets, (pid_t)request->pid);
	uint32_t links_before = requests->targets.attacher.links.last_serial;
	struct traceprobe_error error;
	bool is_new = !target;

	/* One thread may tell of something after the last has told of the process's exit. */
	if (is_new && (request->type == REQUEST_FORK || request->type == REQUEST_SELECTED ||
		       programs_has_process(requests->programs, (pid_t)request->pid)))
		target = targets_add(&requests->targets, (pid_t)request->pid);
	if (!target)
		return;
	context_note(&requests->context, request);
	failure_note(requests, target, target_serve(requests, target, is_new, asked, &error),
		     &error);
	if (request->type >= REQUEST_GATE_LOADER || request->type == REQUEST_EXECUTED ||
	    links_before != requests->targets.attacher.links.last_serial)
		categories_switch(requests);
}

static void rescan(struct requests *requests, struct target *target)
{
	struct traceprobe_error error;

	target->rescan_ns = 0;
	target->state = target->state == TARGET_EXECUTING ? TARGET_RUNNING : target->state;
	failure_note(requests, target, scan_process(&requests->targets, target, &error), &error);
	categories_switch(requests);
}

int requests_hear_calls(struct requests *requests, struct traceprobe_error *error)
{
	struct traceprobe_error ignored;

	if (programs_has_call_hook(requests->programs))
		return 0;
	if (programs_hook_calls(requests->programs, error) < 0)
		return -error->errnum;
	/* They may have unmapped code meanwhile. */
	for (struct target *target = requests->targets.table; target; target = target->hh.next)
		scan_process(&requests->targets, target, &ignored);
	return 0;
}

/* Starts again from BPF's table of processes, which is always right. */
static void reconcile(struct requests *requests)
{
	struct target *target, *next;

	for (pid_t pid = 0; (pid = programs_next_process(requests->programs, pid));)
		targets_add(&requests->targets, pid);
	HASH_ITER(hh, requests->targets.table, target, next) {
		uint64_t before = links_made(requests);

		if (!programs_has_process(requests->programs, target->pid)) {
			targets_remove(&requests->targets, target);
			continue;
		}
		context_rescan(&requests->context, target->pid);
		rescan(requests, target);
		if (links_made(requests) != before)
			gap_mark(requests, target->pid);
	}
}

/* A perf event takes its breakpoint out of such a child by itself, at the first trap. */
static void children_scrub(struct requests *requests, struct target *target)
{
	target->traits &= ~TARGET_HAS_COPIES;
	for (size_t i = 0; requests->programs->features.has_multi && i < target->uses.count; i++) {
		struct use *use = &target->uses.items[i];

		attachment_scrub(use->attachment);
		ARRAY_EACH(made, use->runtime)
			link_scrub(made->link, &use->attachment->place);
	}
}

void requests_catch_up(struct requests *requests, uint64_t now)
{
	uint64_t misses = requests->programs->control->requests_dropped +
			  programs_missed_code(requests->programs);

	if (misses != TAKE(requests->misses_seen, misses))
		reconcile(requests);
	for (struct target *target = requests->targets.table; target; target = target->hh.next) {
		if (target->rescan_ns && now >= target->rescan_ns)
			rescan(requests, target);
		if (target->traits & TARGET_HAS_COPIES)
			children_scrub(requests, target);
	}
}

void requests_conclude(struct requests *requests)
{
	for (struct target *target = requests->targets.table; target; target = target->hh.next)
		if (target->state == TARGET_UNSEEN)
			gap_mark(requests, target->pid);
}
