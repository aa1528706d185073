#include "route/endpoint.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>

#include "route/folder.h"
#include "route/pattern.h"
#include "route/peer.h"
#include "support/cleanup.h"
#include "write/http.h"
#include "write/url.h"

/* Traces hold whatever the program passed to its probes. */
#define FILE_MODE 0600
#define FOLDER_MODE 0700

enum traceprobe_endpoint traceprobe_endpoint_kind(const char *target)
{
	if (!strcmp(target, "-"))
		return TRACEPROBE_ENDPOINT_STDOUT;
	if (peer_is_named_by(target))
		return TRACEPROBE_ENDPOINT_SOCKET;
	if (url_is_named_by(target))
		return TRACEPROBE_ENDPOINT_URL;
	return pattern_has_rotation(target) ? TRACEPROBE_ENDPOINT_SERIES : TRACEPROBE_ENDPOINT_FILE;
}

void traceprobe_endpoint_show(const char *target, char *shown, size_t size)
{
	if (url_is_named_by(target))
		url_show(target, shown, size);
	else
		snprintf(shown, size, "%s", target);
}

int endpoint_init(struct endpoint *endpoint, const char *target, const struct output_host *host,
		  struct traceprobe_error *error)
{
	*endpoint = (struct endpoint){ .host = host, .base = -1, .spare = -1, .fd = -1 };
	if (!target || !*target)
		return error_usage(
			error,
			"an output has no name: give a path, -, unix:PATH, tcp:HOST:PORT or a URL");
	endpoint->target = strdup(target);
	if (!endpoint->target)
		return error_no_memory(error);
	endpoint->kind = traceprobe_endpoint_kind(target);
	endpoint->is_series = endpoint->kind == TRACEPROBE_ENDPOINT_SERIES;
	traceprobe_endpoint_show(target, endpoint->path, sizeof(endpoint->path));
	endpoint->base = open(".", O_PATH | O_CLOEXEC);
	return 0;
}

static int by_age(const void *left, const void *right)
{
	const struct written_file *a = left, *b = right;

	return (a->rotation > b->rotation) - (a->rotation < b->rotation);
}

/* The parts that are named for another process are its session's for as long as it lives. */
static bool is_left_over(const struct endpoint *endpoint, const char *path,
			 struct written_file *file)
{
	return pattern_match(endpoint->target, path, &file->pid, &file->rotation) &&
	       file->rotation < INT64_MAX &&
	       (file->pid == endpoint->host->pid || (kill(file->pid, 0) < 0 && errno == ESRCH)) &&
	       lstat(path, &file->identity) == 0 &&
	       (file->identity.st_mode & S_IFMT) ==
		       (endpoint->format->is_folder ? S_IFDIR : S_IFREG);
}

int endpoint_resume(struct endpoint *endpoint, struct traceprobe_error *error)
{
	OWN_RIGHTS(own);
	AUTO_FREE char *wanted = pattern_glob(endpoint->target);
	glob_t found __attribute__((cleanup(globfree))) = { 0 };
	int result = account_enter(endpoint->host->account, &own, error);

	if (result < 0)
		return result;
	if (!wanted || glob(wanted, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
		return error_no_memory(error);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct written_file file = { .pid = endpoint->host->pid };

		if (!is_left_over(endpoint, found.gl_pathv[i], &file))
			continue;
		endpoint->rotation = MAX(endpoint->rotation, file.rotation);
		if (endpoint->keep && !ARRAY_PUSH(endpoint->written, file))
			return error_no_memory(error);
	}
	if (endpoint->written.count)
		qsort(endpoint->written.items, endpoint->written.count, sizeof(struct written_file),
		      by_age);
	return 0;
}

static int cannot_write(const struct endpoint *endpoint, int errnum, struct traceprobe_error *error)
{
	const struct account *account = endpoint->host->account;

	errno = errnum;
	if (errnum == EWOULDBLOCK)
		return error_system(
			error, EBUSY,
			"%s is in use by another session or output: choose another name",
			endpoint->path);
	if (errnum == EACCES && account)
		return error_system(
			error, errnum,
			"cannot write %s as user %s: %m (choose another place, or another --user)",
			endpoint->path, account->name);
	return error_system(error, errnum, "cannot write %s: %m (%s)", endpoint->path,
			    errnum == ENOENT  ? "make its folder first"
			    : errnum == ENXIO ? "for a socket, write unix:PATH"
					      : "choose another output");
}

static int open_folder(const struct endpoint *endpoint)
{
	return openat(endpoint->base, endpoint->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_file(const struct endpoint *endpoint, int flags)
{
	return openat(endpoint->base, endpoint->path,
		      O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC | flags, FILE_MODE);
}

static int open_new(const struct endpoint *endpoint)
{
	if (!endpoint->format->is_folder)
		return open_file(endpoint, O_EXCL);
	return mkdirat(endpoint->base, endpoint->path, FOLDER_MODE) < 0 ? -1
									: open_folder(endpoint);
}

static int open_existing(const struct endpoint *endpoint)
{
	struct stat status;

	if (endpoint->format->is_folder)
		return open_folder(endpoint);
	/* Through a dangling link we would make a file that a failed start could not remove. */
	if (fstatat(endpoint->base, endpoint->path, &status, 0) < 0)
		return -1;
	return open_file(endpoint, 0);
}

static int expand(struct endpoint *endpoint, struct traceprobe_error *error)
{
	if (pattern_expand(endpoint->target, endpoint->host->pid, ++endpoint->rotation,
			   endpoint->path, sizeof(endpoint->path)))
		return 0;
	return error_usage(error, "an output's name is longer than %d bytes: shorten it",
			   PATH_MAX - 1);
}

static int claim_path(struct endpoint *endpoint, struct traceprobe_error *error)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	bool is_new;

	while ((fd = open_new(endpoint)) < 0 && errno == EEXIST && endpoint->is_series)
		if (expand(endpoint, error) < 0)
			return -EINVAL;
	is_new = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open_existing(endpoint);
	if (fd < 0 || fstat(fd, &status) < 0)
		return cannot_write(endpoint, errno, error);
	/* Devices are shared by nature, and some file systems have no locks. */
	if (!S_ISCHR(status.st_mode) && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return cannot_write(endpoint, errno, error);
	if (endpoint->format->is_folder && !folder_is_replaceable(fd))
		return error_system(
			error, ENOTEMPTY,
			"%s holds files that are not a trace: choose a new or empty folder",
			endpoint->path);
	endpoint->is_stored = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
	endpoint->is_unspent = is_new;
	return TAKE(fd, -1);
}

static int claim_stream(const struct endpoint *endpoint, struct traceprobe_error *error)
{
	int fd;

	if (endpoint->format->is_folder)
		return error_usage(
			error, "this format is a folder, so it cannot go to \"%s\": give a path",
			endpoint->path);
	if (endpoint->kind == TRACEPROBE_ENDPOINT_SOCKET)
		return peer_connect(endpoint->path, error);
	fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return fd < 0 ? cannot_write(endpoint, errno, error) : fd;
}

static int claim_url(struct endpoint *endpoint, struct traceprobe_error *error)
{
	endpoint->http = http_open(endpoint->target, endpoint->format->http,
				   &endpoint->host->warnings, error);
	if (!endpoint->http)
		return -1;
	snprintf(endpoint->path, sizeof(endpoint->path), "%s", http_name(endpoint->http));
	return 0;
}

int endpoint_claim(struct endpoint *endpoint, struct traceprobe_error *error)
{
	OWN_RIGHTS(own);
	int result;

	if (endpoint->kind == TRACEPROBE_ENDPOINT_URL)
		return claim_url(endpoint, error);
	result = expand(endpoint, error);
	if (result >= 0)
		result = account_enter(endpoint->host->account, &own, error);
	if (result < 0)
		return result;
	result = endpoint->is_series || endpoint->kind == TRACEPROBE_ENDPOINT_FILE
			 ? claim_path(endpoint, error)
			 : claim_stream(endpoint, error);
	if (result < 0)
		return result;
	endpoint->fd = result;
	return 0;
}

int endpoint_clear(struct endpoint *endpoint, struct traceprobe_error *error)
{
	OWN_RIGHTS(own);
	int result;

	endpoint->is_unspent = false;
	cleanup_fd(&(int){ TAKE(endpoint->spare, -1) });
	if (!endpoint->is_stored)
		return 0;
	result = account_enter(endpoint->host->account, &own, error);
	if (result < 0)
		return result;
	if ((endpoint->format->is_folder ? folder_empty(endpoint->fd)
					 : ftruncate(endpoint->fd, 0)) < 0)
		return cannot_write(endpoint, errno, error);
	/* This fails on another user's file, whose mode is that user's choice. */
	fchmod(endpoint->fd, endpoint->format->is_folder ? FOLDER_MODE : FILE_MODE);
	return 0;
}

bool endpoint_reserve(struct endpoint *endpoint, off_t size)
{
	OWN_RIGHTS(own);
	char path[PATH_MAX];

	/* The oldest file is about to make room. */
	if (endpoint->keep && endpoint->written.count + 1 >= endpoint->keep)
		return true;
	if (account_enter(endpoint->host->account, &own, NULL) < 0)
		return true;
	memcpy(path, endpoint->path, sizeof(path));
	if (endpoint->spare < 0)
		endpoint->spare = openat(endpoint->base, dirname(path),
					 O_TMPFILE | O_WRONLY | O_CLOEXEC, FILE_MODE);
	if (endpoint->spare >= 0 && fallocate(endpoint->spare, 0, 0, size) == 0)
		return true;
	return errno != ENOSPC && errno != EDQUOT;
}

static bool is_untouched(const struct stat *then, const struct stat *now)
{
	return then->st_dev == now->st_dev && then->st_ino == now->st_ino &&
	       then->st_size == now->st_size && then->st_mtim.tv_sec == now->st_mtim.tv_sec &&
	       then->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

/* Whatever has since taken the name, or been changed under it, is no longer ours to delete. */
static void remove_written(const struct endpoint *endpoint, const struct written_file *file)
{
	OWN_RIGHTS(own);
	char path[PATH_MAX];
	struct stat now;

	if (!pattern_expand(endpoint->target, file->pid, file->rotation, path, sizeof(path)) ||
	    account_enter(endpoint->host->account, &own, NULL) < 0 ||
	    fstatat(endpoint->base, path, &now, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !is_untouched(&file->identity, &now))
		return;
	if ((endpoint->format->is_folder ? folder_remove(endpoint->base, path)
					 : unlinkat(endpoint->base, path, 0)) < 0)
		warnings_add(&endpoint->host->warnings, "cannot delete %s: %m", path);
}

int endpoint_release(struct endpoint *endpoint, struct traceprobe_error *error)
{
	struct written_file file = { endpoint->host->pid, .rotation = endpoint->rotation };
	bool known;

	if (endpoint->fd < 0)
		return http_close(TAKE(endpoint->http, NULL), error);
	known = fstat(endpoint->fd, &file.identity) == 0;
	if (known && endpoint->is_unspent) {
		remove_written(endpoint, &file);
		endpoint->rotation--;
	} else if (known && endpoint->keep && !ARRAY_PUSH(endpoint->written, file)) {
		warnings_add(&endpoint->host->warnings, "out of memory, so %s will not be deleted",
			     endpoint->path);
	}
	/* Network file systems report a full disk only here. */
	return close(TAKE(endpoint->fd, -1)) < 0 ? cannot_write(endpoint, errno, error) : 0;
}

void endpoint_retire(struct endpoint *endpoint)
{
	struct written_file *files = endpoint->written.items;
	size_t surplus = endpoint->written.count + 1 - endpoint->keep;

	if (!endpoint->keep || endpoint->written.count < endpoint->keep)
		return;
	endpoint->written.count -= surplus;
	for (size_t i = 0; i < surplus; i++)
		remove_written(endpoint, &files[i]);
	memmove(files, files + surplus, endpoint->written.count * sizeof(*files));
}

void endpoint_destroy(struct endpoint *endpoint)
{
	endpoint_release(endpoint, NULL);
	cleanup_fd(&endpoint->base);
	cleanup_fd(&endpoint->spare);
	free(endpoint->written.items);
	free(endpoint->target);
}
