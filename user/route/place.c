#include "route/place.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "route/folder.h"
#include "route/pattern.h"
#include "route/peer.h"
#include "support/cleanup.h"

/* Traces hold whatever the program passed to its probes. */
#define FILE_MODE 0600
#define FOLDER_MODE 0700

static bool is_stdout(const char *target)
{
	return !strcmp(target, "-");
}

int place_init(struct place *place, const char *target, const struct output_host *host,
	       struct traceprobe_error *error)
{
	*place = (struct place){ .host = host, .base = -1, .fd = -1 };
	if (!target || !*target)
		return error_usage(
			error, "an output has no name: give a path, -, unix:PATH or tcp:HOST:PORT");
	place->target = strdup(target);
	if (!place->target)
		return error_no_memory(error);
	place->is_series = pattern_has_rotation(target) && !peer_is_named_by(target);
	place->base = open(".", O_PATH | O_CLOEXEC);
	return 0;
}

static int cannot_write(const struct place *place, int errnum, struct traceprobe_error *error)
{
	const struct account *account = place->host->account;

	errno = errnum;
	if (errnum == EWOULDBLOCK)
		return error_system(
			error, EBUSY,
			"%s is in use by another session or output: choose another name",
			place->path);
	if (errnum == EACCES && account)
		return error_system(
			error, errnum,
			"cannot write %s as user %s: %m (choose another place, or another --user)",
			place->path, account->name);
	return error_system(error, errnum, "cannot write %s: %m (%s)", place->path,
			    errnum == ENOENT  ? "make its folder first"
			    : errnum == ENXIO ? "for a socket, write unix:PATH"
					      : "choose another output");
}

static int open_folder(const struct place *place)
{
	return openat(place->base, place->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_file(const struct place *place, int flags)
{
	return openat(place->base, place->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC | flags,
		      FILE_MODE);
}

static int open_new(const struct place *place)
{
	if (!place->is_folder)
		return open_file(place, O_EXCL);
	return mkdirat(place->base, place->path, FOLDER_MODE) < 0 ? -1 : open_folder(place);
}

static int open_existing(const struct place *place)
{
	struct stat status;

	if (place->is_folder)
		return open_folder(place);
	/* Through a dangling link we would make a file that a failed start could not remove. */
	if (fstatat(place->base, place->path, &status, 0) < 0)
		return -1;
	return open_file(place, 0);
}

static int expand(struct place *place, struct traceprobe_error *error)
{
	if (pattern_expand(place->target, place->host->pid, ++place->rotation, place->path,
			   sizeof(place->path)))
		return 0;
	return error_usage(error, "an output's name is longer than %d bytes: shorten it",
			   PATH_MAX - 1);
}

static int claim_path(struct place *place, struct traceprobe_error *error)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	bool is_new;

	while ((fd = open_new(place)) < 0 && errno == EEXIST && place->is_series)
		if (expand(place, error) < 0)
			return -EINVAL;
	is_new = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open_existing(place);
	if (fd < 0 || fstat(fd, &status) < 0)
		return cannot_write(place, errno, error);
	/* Devices are shared by nature, and some file systems have no locks. */
	if (!S_ISCHR(status.st_mode) && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return cannot_write(place, errno, error);
	if (place->is_folder && !folder_is_replaceable(fd))
		return error_system(
			error, ENOTEMPTY,
			"%s holds files that are not a trace: choose a new or empty folder",
			place->path);
	place->is_stored = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
	place->is_unspent = is_new;
	return TAKE(fd, -1);
}

static int claim_stream(const struct place *place, struct traceprobe_error *error)
{
	int fd;

	if (place->is_folder)
		return error_usage(
			error, "this format is a folder, so it cannot go to \"%s\": give a path",
			place->path);
	if (!is_stdout(place->target))
		return peer_connect(place->path, error);
	fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return fd < 0 ? cannot_write(place, errno, error) : fd;
}

int place_claim(struct place *place, struct traceprobe_error *error)
{
	OWN_RIGHTS(own);
	int result = expand(place, error);

	if (result >= 0)
		result = account_enter(place->host->account, &own, error);
	if (result < 0)
		return result;
	result = is_stdout(place->target) || peer_is_named_by(place->target)
			 ? claim_stream(place, error)
			 : claim_path(place, error);
	if (result < 0)
		return result;
	place->fd = result;
	return 0;
}

int place_clear(struct place *place, struct traceprobe_error *error)
{
	OWN_RIGHTS(own);
	int result;

	place->is_unspent = false;
	if (!place->is_stored)
		return 0;
	result = account_enter(place->host->account, &own, error);
	if (result < 0)
		return result;
	if ((place->is_folder ? folder_empty(place->fd) : ftruncate(place->fd, 0)) < 0)
		return cannot_write(place, errno, error);
	/* This fails on another user's file, whose mode is that user's choice. */
	fchmod(place->fd, place->is_folder ? FOLDER_MODE : FILE_MODE);
	return 0;
}

static bool is_untouched(const struct stat *then, const struct stat *now)
{
	return then->st_dev == now->st_dev && then->st_ino == now->st_ino &&
	       then->st_size == now->st_size && then->st_mtim.tv_sec == now->st_mtim.tv_sec &&
	       then->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

/* Whatever has since taken the name, or been changed under it, is no longer ours to delete. */
static void remove_written(const struct place *place, const struct written_file *file)
{
	OWN_RIGHTS(own);
	char path[PATH_MAX];
	struct stat now;

	if (!pattern_expand(place->target, place->host->pid, file->rotation, path, sizeof(path)) ||
	    account_enter(place->host->account, &own, NULL) < 0 ||
	    fstatat(place->base, path, &now, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !is_untouched(&file->identity, &now))
		return;
	if ((place->is_folder ? folder_remove(place->base, path) : unlinkat(place->base, path, 0)) <
	    0)
		warnings_add(&place->host->warnings, "cannot delete %s: %m", path);
}

int place_release(struct place *place, struct traceprobe_error *error)
{
	struct written_file file = { .rotation = place->rotation };
	bool known;

	if (place->fd < 0)
		return 0;
	known = fstat(place->fd, &file.identity) == 0;
	if (known && place->is_unspent) {
		remove_written(place, &file);
		place->rotation--;
	} else if (known && place->keep && !ARRAY_PUSH(place->written, file)) {
		warnings_add(&place->host->warnings, "out of memory, so %s will not be deleted",
			     place->path);
	}
	/* Network file systems report a full disk only here. */
	return close(TAKE(place->fd, -1)) < 0 ? cannot_write(place, errno, error) : 0;
}

void place_retire(struct place *place)
{
	struct written_file *files = place->written.items;

	while (place->keep && place->written.count >= place->keep) {
		remove_written(place, files);
		memmove(files, files + 1, --place->written.count * sizeof(*files));
	}
}

void place_destroy(struct place *place)
{
	place_release(place, NULL);
	cleanup_fd(&place->base);
	free(place->written.items);
	free(place->target);
}
