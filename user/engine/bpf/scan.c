#include "engine/bpf/scan.h"

#include <fnmatch.h>
#include <limits.h>

#include "engine/bpf/overlay.h"
#include "support/cleanup.h"

#define MOST_INTERPRETERS 5
#define LONGEST_SHEBANG 256
#define VALGRIND_TOOL "*/valgrind/*-@(amd64|arm64|x86|arm)-linux"

static const struct warnings *warnings_of(const struct targets *targets)
{
	return &targets->attacher.files.host->warnings;
}

/* It is not known which of the two files is mapped, and a probe in the other does nothing. */
static int lower_take(struct targets *targets, struct target *target,
		      const struct mappings *mappings, const struct mapping *mapping, int path_fd,
		      struct traceprobe_error *error)
{
	AUTO_CLOSE int lower = overlay_lower(mappings, mapping, path_fd);
	struct file *file;

	if (lower >= 0)
		return target_use(targets, target, lower, mapping->path, mapping, &file, error);
	if (lower != -EALREADY && !(target->traits & TARGET_WARNED)) {
		target->traits |= TARGET_WARNED;
		warnings_add(warnings_of(targets),
			     "%s has changed on overlayfs since process %d started, and its lower "
			     "layer is out of reach (%s): if its sites give no events, restart the "
			     "process",
			     mapping->path, target->pid, strerror(-lower));
	}
	return 0;
}

static int mapping_take(struct targets *targets, struct target *target,
			const struct mappings *mappings, const struct mapping *mapping, bool is_new,
			struct traceprobe_error *error)
{
	AUTO_CLOSE int path_fd = mapping_path_fd(mappings, mapping);
	struct file *file;
	int result;

	/* Any other failure means that the file has been unloaded since the map was read. */
	if (path_fd == -EPERM || path_fd == -EACCES || path_fd == -EMFILE)
		warnings_add(
			warnings_of(targets),
			"cannot open %s of process %d (%s), so its probes are left out: run with sudo",
			mapping->path, target->pid, strerror(-path_fd));
	if (path_fd < 0)
		return 0;
	result = target_use(targets, target, path_fd, mapping->path, mapping, &file, error);
	if (result < 0 || is_new || !file->groups.count)
		return result;
	return lower_take(targets, target, mappings, mapping, path_fd, error);
}

static bool offset_is_mapped(const struct target *target, const struct file *file, uint64_t offset)
{
	ARRAY_EACH(use, target->uses)
		if (use->attachment->file == file && mapping_has(&use->mapping, offset))
			return true;
	return false;
}

/* The kernel places a uprobe only in pages that are still the file's. */
static void moved_code_check(struct targets *targets, struct target *target,
			     const struct mappings *mappings, const struct mapping *neighbour)
{
	AUTO_CLOSE int path_fd = mapping_path_fd(mappings, neighbour);
	const struct file *file =
		path_fd < 0 ? NULL
			    : files_get(&targets->attacher.files, path_fd, neighbour->path,
					&(struct traceprobe_error){ 0 });
	size_t moved = 0;

	for (size_t i = 0; file && i < file->groups.count; i++) {
		const struct file_group *group = &file->groups.items[i];

		for (size_t at = group->first;
		     group->category->is_wanted && at < group->first + group->count; at++) {
			const struct site *site = &file->object->sites.items[at];

			moved += !offset_is_mapped(target, file,
						   site->flags & TRACEPROBE_SITE_BUFFERED
							   ? file->object->pool.handover
							   : site->offset);
		}
	}
	if (!moved || target->traits & (TARGET_WARNED | TARGET_VALGRIND))
		return;
	target->traits |= TARGET_WARNED;
	warnings_add(
		warnings_of(targets),
		"process %d has moved code of %s to anonymous memory, as for huge pages, where "
		"%zu selected %s cannot fire: turn that off, or use --engine agent",
		target->pid, neighbour->path, moved, moved == 1 ? "site" : "sites");
}

int scan_registries(struct targets *targets, struct target *target, pid_t tid,
		    struct traceprobe_error *error)
{
	ARRAY_EACH(use, target->uses)
		if (use_read_registry(&targets->attacher, use, target->pid, tid, error) < 0)
			return -error->errnum;
	return target_extend(targets, target, false, error);
}

int scan_process(struct targets *targets, struct target *target, struct traceprobe_error *error)
{
	bool is_executing = target->state == TARGET_LAUNCHED || target->state == TARGET_EXECUTING;
	struct traceprobe_error ignored;
	struct mappings mappings;
	int other, result = mappings_read(&mappings, target->pid, error);

	if (result < 0)
		return result;
	target->traits |= mappings.tid != target->pid ? TARGET_LEADERLESS : 0;
	ARRAY_EACH(mapping, mappings.list)
		if (!fnmatch(VALGRIND_TOOL, mapping->path, FNM_EXTMATCH))
			target->traits |= TARGET_VALGRIND;
	ARRAY_EACH(use, target->uses)
		use->is_stale = !is_executing;
	ARRAY_EACH(mapping, mappings.list) {
		other = mapping_take(targets, target, &mappings, mapping, false,
				     result ? &ignored : error);
		result = result ? result : other;
	}
	ARRAY_EACH(use, target->uses)
		use->is_stale &= result == 0;
	target_unmap(targets, target, 0, 0);
	ARRAY_EACH(neighbour, mappings.beside_copies)
		moved_code_check(targets, target, &mappings, neighbour);
	other = scan_registries(targets, target, mappings.tid, result ? &ignored : error);
	mappings_free(&mappings);
	return result ? result : other;
}

int scan_mapping(struct targets *targets, struct target *target, pid_t tid,
		 struct request_range range, struct traceprobe_error *error)
{
	struct mappings mappings;
	bool is_used = false;
	int result;

	/* It has been split or merged since, or is gone. */
	if (!mappings_read_one(&mappings, target->pid, tid, range.start, range.size, range.offset))
		return scan_process(targets, target, error);
	result = mapping_take(targets, target, &mappings, mappings.list.items, true, error);
	mappings_free(&mappings);
	ARRAY_EACH(use, target->uses)
		is_used |= use->mapping.start == range.start;
	return result < 0 || !is_used ? result : target_extend(targets, target, false, error);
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

int scan_program(struct targets *targets, struct target *target, pid_t tid, const char *path,
		 struct traceprobe_error *error)
{
	char interpreter[LONGEST_SHEBANG];

	/* An exec by another thread ends the main one, and with it the kernel's pid filter. */
	target->traits |= tid != target->pid ? TARGET_LEADERLESS : 0;
	for (int depth = 0; path && depth < MOST_INTERPRETERS; depth++) {
		AUTO_CLOSE int path_fd = path_fd_open_as(tid, path);
		char shown[PATH_MAX];
		struct file *file;

		if (path_fd < 0)
			break;
		path_fd_name(path_fd, shown, sizeof(shown));
		if (target_use(targets, target, path_fd, shown, NULL, &file, error) < 0)
			return -error->errnum;
		if (file->object)
			path = file->object->interpreter;
		else
			path = shebang_read(path_fd, interpreter) ? interpreter : NULL;
	}
	return target_extend(targets, target, true, error);
}
