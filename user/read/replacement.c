#include "read/replacement.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "route/folder.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/error.h"

static int cannot_write(const struct replacement *output, struct traceprobe_error *error)
{
	return error_system(error, errno, "cannot write %s (%m): %s", output->destination.name,
			    errno == ENOENT ? "make its folder first" : "choose another output");
}

static bool holds_only_a_trace(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && folder_is_replaceable(fd);
}

static int check_kind(const struct replacement *output, const struct stat *old,
		      struct traceprobe_error *error)
{
	const char *name = output->destination.name;

	if (output->is_folder && !holds_only_a_trace(name))
		return error_system(error, EEXIST,
				    "%s exists and is not a CTF trace: name another output", name);
	if (!output->is_folder && S_ISDIR(old->st_mode))
		return error_system(error, EISDIR, "%s is a folder: name a file in it", name);
	return faccessat(AT_FDCWD, name, W_OK, AT_EACCESS) < 0 ? cannot_write(output, error) : 0;
}

/* Not mkstemp, whose file would not get the mode that the umask gives. */
static int open_draft(struct replacement *output, mode_t mode)
{
	const char *slash = strrchr(output->path, '/');
	AUTO_FREE char *draft = NULL;
	char *made;
	int fd;

	if (asprintf(&made, "%.*s.traceprobe-%d-%" PRIx64,
		     slash ? (int)(slash + 1 - output->path) : 0, output->path, getpid(),
		     clock_now()) < 0)
		return -1;
	draft = made;
	mode &= ~output->denied;
	if (!output->is_folder)
		fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	else
		fd = mkdir(draft, mode) ?: open(draft, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0)
		output->draft = TAKE(draft, NULL);
	return fd;
}

/* A link stays a link, and the file keeps its mode and, where we may give it away, its owner. */
static int open_over(struct replacement *output, const char *path, const struct stat *old)
{
	int fd;

	if (!S_ISREG(old->st_mode) && !S_ISDIR(old->st_mode))
		return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	output->path = realpath(path, NULL);
	fd = output->path ? open_draft(output, S_IRWXU) : -1;
	if (fd >= 0 && (!fchown(fd, old->st_uid, old->st_gid) || errno == EPERM))
		fchmod(fd, old->st_mode & ACCESSPERMS & ~output->denied);
	return fd;
}

static int open_new(struct replacement *output, const char *path)
{
	size_t size = strlen(path);

	while (output->is_folder && size > 1 && path[size - 1] == '/')
		size--;
	output->path = strndup(path, size);
	return output->path ? open_draft(output, output->is_folder ? ACCESSPERMS : DEFFILEMODE)
			    : -1;
}

int replacement_open(struct replacement *output, const char *path, bool is_folder,
		     struct traceprobe_error *error)
{
	struct destination *destination = &output->destination;
	struct stat old;

	output->is_folder = is_folder;
	destination->name = path;
	if (!strcmp(path, "-")) {
		if (is_folder)
			return error_usage(error, "a CTF trace is a folder: give -o a path");
		destination->name = "standard output";
		destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (stat(path, &old) == 0) {
		int result = check_kind(output, &old, error);

		if (result < 0)
			return result;
		destination->fd = open_over(output, path, &old);
	} else {
		destination->fd = errno == ENOENT ? open_new(output, path) : -1;
	}
	output->is_open = destination->fd >= 0;
	return output->is_open ? 0 : cannot_write(output, error);
}

int replacement_commit(struct replacement *output, struct traceprobe_error *error)
{
	output->is_open = false;
	if (close(output->destination.fd) < 0)
		return cannot_write(output, error);
	if (!output->draft)
		return 0;
	/* A folder that has files cannot be renamed over, so the old one becomes the draft. */
	if (output->is_folder &&
	    !renameat2(AT_FDCWD, output->draft, AT_FDCWD, output->path, RENAME_EXCHANGE))
		return 0;
	if (rename(output->draft, output->path) < 0)
		return cannot_write(output, error);
	free(TAKE(output->draft, NULL));
	return 0;
}

void replacement_close(struct replacement *output)
{
	if (output->is_open)
		close(output->destination.fd);
	if (output->draft && output->is_folder)
		folder_remove(AT_FDCWD, output->draft);
	else if (output->draft)
		unlink(output->draft);
	free(output->draft);
	free(output->path);
}
