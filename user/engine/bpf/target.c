#include "engine/bpf/target.h"

#include "collect/labels.h"
#include "support/cleanup.h"

struct target *targets_find(const struct targets *targets, pid_t pid)
{
	struct target *target;

	HASH_FIND_INT(targets->table, &pid, target);
	return target;
}

struct target *targets_add(struct targets *targets, pid_t pid)
{
	struct target *target = targets_find(targets, pid);
	struct attachment *attachment;

	if (target || !(target = calloc(1, sizeof(*target))))
		return target;
	target->pid = pid;
	labels_send(targets->attacher.files.host->catalog.spool, pid);
	HASH_ADD_INT(targets->table, pid, target);
	if (!HASH_ADDED(target)) {
		free(target);
		return NULL;
	}
	/* If this fails, code that it loads is found to have passed no gate, and is marked. */
	DL_FOREACH(targets->attacher.attachments, attachment)
		if (!attachment->place.pid)
			link_reach(attachment->library_gates, pid);
	return target;
}

/* BPF tells of a munmap only if it is of one of these, and holds a child only if it must. */
static void target_publish(struct targets *targets, const struct target *target)
{
	struct control_process process = { 0 };

	ARRAY_EACH(use, target->uses) {
		process.holds_children |=
			use->attachment->place.pid || target->traits & TARGET_NO_CLOCK;
		if (process.watched_count++ < CONTROL_MAX_WATCHED)
			process.watched[process.watched_count - 1] = use->mapping.start;
	}
	programs_update_process(targets->attacher.programs, target->pid, &process);
}

void target_unmap(struct targets *targets, struct target *target, uint64_t start, uint64_t size)
{
	size_t kept = 0;

	ARRAY_EACH(use, target->uses) {
		if (!use->is_stale && use->mapping.start - start >= size) {
			target->uses.items[kept++] = *use;
			continue;
		}
		use_clear(use);
		scope_drop(use->attachment);
	}
	if (kept == TAKE(target->uses.count, kept))
		return;
	target_publish(targets, target);
	scopes_expire(&targets->attacher, 0, 0);
}

void target_restart(struct targets *targets, struct target *target, bool is_new_task)
{
	ARRAY_EACH(use, target->uses) {
		use_clear(use);
		use->mapping = (struct mapping){ 0 };
	}
	target->state = TARGET_RUNNING;
	target->traits &= is_new_task ? 0 : TARGET_LEADERLESS | TARGET_NO_CLOCK;
	target->rescan_ns = 0;
	if (!is_new_task)
		return;
	target_unmap(targets, target, 0, UINT64_MAX);
	scopes_expire(&targets->attacher, 0, target->pid);
}

void targets_remove(struct targets *targets, struct target *target)
{
	struct attachment *attachment;

	DL_FOREACH(targets->attacher.attachments, attachment)
		link_leave(attachment->library_gates, target->pid);
	ARRAY_EACH(use, target->uses) {
		use_clear(use);
		scope_drop(use->attachment);
	}
	/* Its own attachments must not wait for another process with its id. */
	if (target->uses.items)
		scopes_expire(&targets->attacher, 0, target->pid);
	HASH_DEL(targets->table, target);
	free(target->uses.items);
	free(target);
}

static int use_add(struct targets *targets, struct target *target, struct file *file, int fd,
		   struct mapping mapping, struct traceprobe_error *error)
{
	struct attachment *attachment;

	mapping.path = NULL;
	/* A loader maps a file whole, and then its code again on top. */
	ARRAY_EACH(use, target->uses) {
		if (use->attachment->file != file ||
		    (use->mapping.start && mapping.start &&
		     (mapping.start >= use->mapping.end || mapping.end <= use->mapping.start)))
			continue;
		use->mapping = mapping.start ? mapping : use->mapping;
		use->is_stale = false;
		return 0;
	}
	if (!ARRAY_RESERVE(target->uses, target->uses.count + 1))
		return error_no_memory(error);
	attachment = scope_hold(&targets->attacher, file, fd, target->pid,
				target->traits & TARGET_LEADERLESS, error);
	if (!attachment)
		return -error->errnum;
	target->uses.items[target->uses.count++] = (struct use){ attachment, .mapping = mapping };
	return 0;
}

static bool file_is_wanted(const struct file *file)
{
	ARRAY_EACH(group, file->groups)
		if (group->category->is_wanted)
			return true;
	return false;
}

int target_use(struct targets *targets, struct target *target, int path_fd, const char *path,
	       const struct mapping *mapping, struct file **file, struct traceprobe_error *error)
{
	*file = files_get(&targets->attacher.files, path_fd, path, error);
	if (!*file || !attacher_cares(&targets->attacher, *file))
		return *file ? 0 : -error->errnum;
	if (!(target->traits & TARGET_VALGRIND))
		return use_add(targets, target, *file, path_fd,
			       mapping ? *mapping : (struct mapping){ 0 }, error);
	if (!(target->traits & TARGET_WARNED) && file_is_wanted(*file)) {
		target->traits |= TARGET_WARNED;
		warnings_add(&targets->attacher.files.host->warnings,
			     "process %d runs under Valgrind, where a breakpoint would kill it, so "
			     "the sites of %s are left out: use --engine agent",
			     target->pid, path);
	}
	return 0;
}

int target_inherit(struct targets *targets, struct target *child, struct target *parent,
		   struct traceprobe_error *error)
{
	bool has_own = parent->traits & TARGET_NO_CLOCK;
	int result = 0;

	child->traits = parent->traits & ~TARGET_LEADERLESS;
	ARRAY_EACH(use, parent->uses) {
		struct attachment *attachment = use->attachment;

		result = result ? result
				: use_add(targets, child, attachment->file,
					  attachment->place.file_fd, use->mapping, error);
		has_own |= attachment->place.pid != 0;
		use_share(&targets->attacher, use);
	}
	if (!has_own)
		return result;
	target_publish(targets, parent);
	return result ? result : target_extend(targets, child, false, error);
}

/* One file that fails does not keep the others from being attached. */
int target_extend(struct targets *targets, struct target *target, bool at_libc_gate,
		  struct traceprobe_error *error)
{
	bool is_leaderless = target->traits & TARGET_LEADERLESS;
	bool forbids_clock = target->traits & TARGET_NO_CLOCK;
	struct traceprobe_error ignored;
	int first = 0;

	/* First, so that a child that is made from now on waits for its own. */
	target_publish(targets, target);
	ARRAY_EACH(use, target->uses) {
		struct traceprobe_error *to = first ? &ignored : error;
		struct attachment *attachment = use->attachment;
		int result =
			is_leaderless ? attachment_go_leaderless(attachment, at_libc_gate, to) : 0;

		attachment->forbids_clock |=
			forbids_clock && !attachment->file->object->pool.no_clock_semaphore;
		if (result == 0)
			result = attachment_extend(&targets->attacher, attachment, to);
		if (result == 0)
			result = use_extend(&targets->attacher, use, target->pid, is_leaderless,
					    forbids_clock, to);
		/* A process that has just exited needs no probes. */
		first = first || result == -ESRCH ? first : result;
	}
	return first;
}

int targets_extend(struct targets *targets, struct traceprobe_error *error)
{
	int result = 0;

	for (struct target *target = targets->table; target && result == 0;
	     target = target->hh.next)
		result = target_extend(targets, target, false, error);
	return result;
}

void targets_trim(struct targets *targets)
{
	struct attachment *attachment;

	DL_FOREACH(targets->attacher.attachments, attachment)
		attachment_trim(attachment);
	for (struct target *target = targets->table; target; target = target->hh.next)
		ARRAY_EACH(use, target->uses)
			use_trim(use);
}

void targets_rest_pools(struct targets *targets)
{
	struct attachment *attachment;

	DL_FOREACH(targets->attacher.attachments, attachment)
		attachment_rest_pool(attachment);
}

size_t targets_site_count(const struct targets *targets)
{
	const struct attachment *attachment;
	size_t count = 0;

	DL_FOREACH(targets->attacher.attachments, attachment)
		count += attachment_site_count(attachment);
	return count;
}
