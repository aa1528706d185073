#include "engine/bpf/scope.h"

#include <fcntl.h>
#include <signal.h>

#include "sites/mappings.h"
#include "support/cleanup.h"
#include "support/clock.h"

#define FEW_PROCESSES 4
#define MOST_NAMED 10

static struct attachment *attachment_find(const struct attacher *attacher, const struct file *file,
					  pid_t pid)
{
	struct attachment *attachment = file->users ? attacher->attachments : NULL;

	while (attachment && (attachment->file != file || attachment->place.pid != pid))
		attachment = attachment->next;
	return attachment;
}

struct attachment *scope_file_wide(const struct attacher *attacher, const struct file *file)
{
	return attachment_find(attacher, file, 0);
}

static bool goes_file_wide(const struct attacher *attacher, struct file *file)
{
	if (!programs_has_children(attacher->programs))
		return false;
	if (attacher->programs->features.can_hold)
		return file->times_attached++ >= FEW_PROCESSES;
	return attacher->can_inherit || !(object_has_gate(file->object, GATE_LOADER) ||
					  object_has_gate(file->object, GATE_EXEC));
}

struct attachment *scope_hold(struct attacher *attacher, struct file *file, int fd, pid_t pid,
			      bool is_leaderless, struct traceprobe_error *error)
{
	struct attachment *attachment =
		attachment_find(attacher, file, pid) ?: scope_file_wide(attacher, file);

	if (!attachment) {
		struct link_place place = { path_fd_reopen(fd), file->object->path,
					    goes_file_wide(attacher, file) ? 0 : pid,
					    is_leaderless };

		if (place.file_fd < 0) {
			features_explain("open a traced file", -place.file_fd, error);
			return NULL;
		}
		if (!(attachment = attachment_new(file, place))) {
			error_no_memory(error);
			return NULL;
		}
		DL_APPEND(attacher->attachments, attachment);
	}
	if (!attachment->users++)
		fcntl(attachment->place.file_fd, F_SETLEASE, F_UNLCK);
	return attachment;
}

/*
 * An idle attachment stays a moment, for the next process to run its file. Nothing stops that file
 * from being overwritten, which would put our probes at wrong places, so a lease makes a writer
 * wait until they are gone. Its signal is one that is ignored, and then goes to nobody.
 */
void scope_drop(struct attachment *attachment)
{
	int fd = attachment->place.file_fd;

	if (--attachment->users)
		return;
	fcntl(fd, F_SETSIG, SIGURG);
	attachment->idle_since = fcntl(fd, F_SETLEASE, F_RDLCK) == 0 ? clock_now() : 0;
	fcntl(fd, F_SETOWN, 0);
}

void scopes_expire(struct attacher *attacher, uint64_t before_ns, pid_t gone)
{
	struct attachment *attachment, *next;

	DL_FOREACH_SAFE(attacher->attachments, attachment, next)
		if (!attachment->users &&
		    (attachment->idle_since <= before_ns ||
		     (gone && attachment->place.pid == gone) ||
		     fcntl(attachment->place.file_fd, F_GETLEASE) != F_RDLCK)) {
			DL_DELETE(attacher->attachments, attachment);
			attachment_free(attachment);
		}
}

static bool is_unwarned(const struct attachment *attachment)
{
	return (!attachment->place.pid || attachment->place.is_leaderless) &&
	       !attachment->file->has_warned && attachment_site_count(attachment);
}

struct bystanders {
	const struct attachment *attachment;
	size_t count;
	char pids[MOST_NAMED * 12];
};

/* The device is left out, as each mount of an overlay has its own. */
static void bystander_note(struct bystanders *found, const struct mappings *mappings)
{
	const struct file *file = found->attachment->file;
	size_t used = strlen(found->pids);

	ARRAY_EACH(mapping, mappings->list) {
		if (mapping->inode != file->key.inode ||
		    strcmp(basename(mapping->path), basename(file->object->path)) != 0)
			continue;
		if (found->count++ < MOST_NAMED)
			snprintf(found->pids + used, sizeof(found->pids) - used, "%s%d",
				 used ? ", " : "", mappings->pid);
		return;
	}
}

void scopes_warn(struct attacher *attacher)
{
	ARRAY(struct bystanders) all = { 0 };
	process_tree processes = { 0 };
	struct attachment *attachment;

	DL_FOREACH(attacher->attachments, attachment)
		if (is_unwarned(attachment))
			attachment->file->has_warned =
				ARRAY_PUSH(all, (struct bystanders){ .attachment = attachment });
	if (all.count)
		process_tree_read(&processes);
	ARRAY_EACH(process, processes) {
		struct mappings mappings;

		if (process->pid == getpid() ||
		    programs_has_process(attacher->programs, process->pid) ||
		    mappings_read(&mappings, process->pid, NULL) < 0)
			continue;
		ARRAY_EACH(found, all)
			bystander_note(found, &mappings);
		mappings_free(&mappings);
	}
	ARRAY_EACH(found, all)
		if (found->count)
			warnings_add(
				&attacher->files.host->warnings,
				"untraced processes run %s too, and pay for its selected sites "
				"until the session ends (pid %s%s): use --no-follow, --engine "
				"agent or a copy of the file",
				found->attachment->place.path, found->pids,
				found->count > MOST_NAMED ? " and others" : "");
	free(processes.items);
	free(all.items);
}
