#include "engine/bpf/target.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>

#include "engine/bpf/runtime.h"
#include "support/cleanup.h"
#include "support/clock.h"

#define MOST_INTERPRETERS 5
#define LONGEST_SHEBANG 256

struct target *targets_find(const struct targets *targets, pid_t pid)
{
	struct target *target;

	HASH_FIND_INT(targets->table, &pid, target);
	return target;
}

static struct use *use_add(struct target *target, struct attachment *attachment)
{
	ARRAY_EACH(use, target->uses)
		if (use->attachment == attachment)
			return use;
	if (!ARRAY_PUSH(target->uses, (struct use){ .attachment = attachment }))
		return NULL;
	if (!attachment->users++)
		fcntl(attachment->place.file_fd, F_SETLEASE, F_UNLCK);
	return &target->uses.items[target->uses.count - 1];
}

/*
 * An idle attachment stays a moment, for the next process to run its file. Nothing stops that file
 * from being overwritten, which would put our probes at wrong places, so a lease makes a writer
 * wait until they are gone. Its signal is one that is ignored, and then goes to nobody.
 */
static void use_drop(struct use *use)
{
	struct attachment *attachment = use->attachment;
	int fd = attachment->place.file_fd;

	runtime_clear(use);
	if (--attachment->users)
		return;
	fcntl(fd, F_SETSIG, SIGURG);
	attachment->idle_since = fcntl(fd, F_SETLEASE, F_RDLCK) == 0 ? clock_now() : 0;
	fcntl(fd, F_SETOWN, 0);
}

void targets_expire(struct targets *targets, uint64_t before_ns)
{
	struct attachment *attachment, *next;

	DL_FOREACH_SAFE(targets->attachments, attachment, next)
		if (!attachment->users &&
		    (attachment->idle_since <= before_ns ||
		     fcntl(attachment->place.file_fd, F_GETLEASE) != F_RDLCK)) {
			DL_DELETE(targets->attachments, attachment);
			attachment_free(attachment);
		}
}

struct target *targets_add(struct targets *targets, pid_t pid, pid_t parent_pid)
{
	struct target *target = targets_find(targets, pid),
		      *parent = targets_find(targets, parent_pid);

	if (target || !(target = calloc(1, sizeof(*target))))
		return target;
	target->pid = pid;
	HASH_ADD_INT(targets->table, pid, target);
	if (!HASH_ADDED(target)) {
		free(target);
		return NULL;
	}
	for (size_t i = 0; parent && i < parent->uses.count; i++)
		use_add(target, parent->uses.items[i].attachment);
	return target;
}

void targets_remove(struct targets *targets, struct target *target)
{
	struct attachment *attachment;

	ARRAY_EACH(use, target->uses)
		use_drop(use);
	/* Its own attachments must not wait for another process with its id. */
	DL_FOREACH(targets->attachments, attachment)
		if (attachment->place.pid == target->pid)
			attachment->idle_since = 0;
	HASH_DEL(targets->table, target);
	free(target->uses.items);
	free(target);
	targets_expire(targets, 0);
}

static struct attachment *attachment_get(struct targets *targets, const struct target *target,
					 struct file *file, int path_fd,
					 struct traceprobe_error *error)
{
	struct link_place place = { .path = file->object->path,
				    .pid = targets->follow ? 0 : target->pid };
	struct attachment *attachment;

	DL_FOREACH(targets->attachments, attachment)
		if (attachment->file == file && attachment->place.pid == place.pid)
			return attachment;
	place.is_leaderless = target->is_leaderless;
	place.file_fd = path_fd_reopen(path_fd);
	if (place.file_fd < 0) {
		features_explain("open a traced file", -place.file_fd, error);
		return NULL;
	}
	attachment = attachment_new(file, place);
	if (attachment)
		DL_APPEND(targets->attachments, attachment);
	else
		error_no_memory(error);
	return attachment;
}

/* Leaves `*use` NULL for a file that does not matter. */
static int use_get(struct targets *targets, struct target *target, struct file *file, int path_fd,
		   struct use **use, struct traceprobe_error *error)
{
	struct attachment *attachment;

	*use = NULL;
	if (!file || !file_matters(file))
		return file ? 0 : -error->errnum;
	attachment = attachment_get(targets, target, file, path_fd, error);
	if (!attachment)
		return -error->errnum;
	*use = use_add(target, attachment);
	return *use ? 0 : error_no_memory(error);
}

static int mapping_take(struct targets *targets, struct target *target,
			const struct mappings *mappings, const struct mapping *mapping,
			struct traceprobe_error *error)
{
	AUTO_CLOSE int path_fd = mapping_path_fd(mappings, mapping);
	const struct object *object;
	struct use *use;
	int result;

	/* Any other failure means that the file has been unloaded since the map was read. */
	if (path_fd == -EPERM || path_fd == -EACCES || path_fd == -EMFILE)
		warnings_add(
			&targets->warnings,
			"cannot open %s of process %d (%s), so its probes are left out: run with sudo",
			mapping->path, target->pid, strerror(-path_fd));
	if (path_fd < 0)
		return 0;
	result = use_get(targets, target,
			 files_get(&targets->attacher.files, path_fd, mapping->path, error),
			 path_fd, &use, error);
	if (!use)
		return result;
	use->is_mapped = true;
	object = use->attachment->file->object;
	if (object->registry.semaphores && mapping_has(mapping, object->registry.anchors))
		return runtime_read(&targets->attacher, use, mappings, mapping, error);
	return 0;
}

/* One file that fails does not keep the others from being attached. */
static int target_extend(struct targets *targets, struct target *target,
			 struct traceprobe_error *error)
{
	struct traceprobe_error ignored;
	int first = 0;

	ARRAY_EACH(use, target->uses) {
		struct traceprobe_error *to = first ? &ignored : error;
		int result = target->is_leaderless
				     ? attachment_go_leaderless(use->attachment,
								target->is_at_libc_gate, to)
				     : 0;

		if (result == 0)
			result = attachment_extend(&targets->attacher, use->attachment, to);
		if (result == 0)
			result = runtime_extend(&targets->attacher, target, use, to);
		/* A process that has just exited needs no probes. */
		first = first || result == -ESRCH ? first : result;
	}
	return first;
}

static void unmapped_drop(struct targets *targets, struct target *target)
{
	size_t kept = 0;

	ARRAY_EACH(use, target->uses)
		if (use->is_mapped)
			target->uses.items[kept++] = *use;
		else
			use_drop(use);
	target->uses.count = kept;
	targets_expire(targets, 0);
}

int target_scan(struct targets *targets, struct target *target, struct traceprobe_error *error)
{
	struct traceprobe_error ignored;
	struct mappings mappings;
	int extended, result = mappings_read(&mappings, target->pid, error);

	if (result < 0)
		return result;
	target->is_leaderless |= mappings.tid != target->pid;
	ARRAY_EACH(use, target->uses)
		use->is_mapped = false;
	ARRAY_EACH(mapping, mappings.list) {
		int taken = mapping_take(targets, target, &mappings, mapping,
					 result ? &ignored : error);

		result = result ? result : taken;
	}
	mappings_free(&mappings);
	if (result == 0 && !target->executing_tid)
		unmapped_drop(targets, target);
	extended = target_extend(targets, target, result ? &ignored : error);
	return result ? result : extended;
}

static bool shebang_read(int path_fd, char interpreter[static LONGEST_SHEBANG])
{
	AUTO_CLOSE int fd = path_fd_reopen(path_fd);
	char line[LONGEST_SHEBANG] = "";
	const char *word;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 3 || strncmp(line, "#!", 2) != 0)
		return false;
	word = line + 2 + strspn(line + 2, " \t");
	snprintf(interpreter, LONGEST_SHEBANG, "%.*s", (int)strcspn(word, " \t\n"), word);
	return true;
}

int target_prepare(struct targets *targets, struct target *target, pid_t tid, const char *path,
		   struct traceprobe_error *error)
{
	char interpreter[LONGEST_SHEBANG];
	bool is_loader = false;

	/* An exec by another thread ends the main one, and with it the kernel's pid filter. */
	target->is_leaderless |= tid != target->pid;
	target->loader_will_wait = false;
	for (int depth = 0; path && depth < MOST_INTERPRETERS; depth++) {
		AUTO_CLOSE int path_fd = path_fd_open_as(tid, path);
		char shown[PATH_MAX];
		struct file *file;
		struct use *use;
		int result;

		if (path_fd < 0)
			break;
		path_fd_name(path_fd, shown, sizeof(shown));
		file = files_get(&targets->attacher.files, path_fd, shown, error);
		result = use_get(targets, target, file, path_fd, &use, error);
		if (result < 0)
			return result;
		target->executing_tid = tid;
		target->loader_will_wait =
			is_loader && use && object_has_gate(file->object, GATE_LOADER);
		is_loader = file->object;
		if (file->object)
			path = file->object->interpreter;
		else
			path = shebang_read(path_fd, interpreter) ? interpreter : NULL;
	}
	return target_extend(targets, target, error);
}

int targets_extend(struct targets *targets, struct traceprobe_error *error)
{
	int result = 0;

	for (struct target *target = targets->table; target && result == 0;
	     target = target->hh.next)
		result = target_extend(targets, target, error);
	return result;
}

void targets_trim(struct targets *targets)
{
	struct attachment *attachment;

	DL_FOREACH(targets->attachments, attachment)
		attachment_trim(attachment);
	for (struct target *target = targets->table; target; target = target->hh.next)
		ARRAY_EACH(use, target->uses)
			runtime_trim(use);
}

void targets_rest_pools(struct targets *targets)
{
	struct attachment *attachment;

	DL_FOREACH(targets->attachments, attachment)
		attachment_rest_pool(attachment);
}

size_t targets_site_count(const struct targets *targets)
{
	const struct attachment *attachment;
	size_t count = 0;

	DL_FOREACH(targets->attachments, attachment)
		count += attachment_site_count(attachment);
	return count;
}
