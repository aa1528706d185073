#include "sites/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "support/cleanup.h"

FILE *process_open(pid_t id, const char *name)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/%s", id, name);
	return fopen(path, "re");
}

static pid_t status_field(pid_t id, const char *label)
{
	AUTO_FCLOSE FILE *status = process_open(id, "status");
	char line[256];

	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, label, strlen(label)))
			return (pid_t)strtol(line + strlen(label), NULL, 10);
	return 0;
}

pid_t process_find(pid_t id, struct traceprobe_error *error)
{
	pid_t pid = status_field(id, "Tgid:");

	return pid
		       ?: error_system(error, ESRCH,
				       "no process has PID %d: look it up with ps or pgrep", id);
}

/* The entries of a folder that are numbers. */
static bool ids_read(const char *path, id_list *ids)
{
	DIR *folder = opendir(path);
	bool is_whole = true;

	for (struct dirent *entry; folder && is_whole && (entry = readdir(folder));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		is_whole = id <= 0 || ARRAY_PUSH(*ids, id);
	}
	if (folder)
		closedir(folder);
	return is_whole;
}

bool process_threads_read(pid_t pid, id_list *threads)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return ids_read(path, threads);
}

bool process_tree_read(process_tree *tree)
{
	id_list pids = { 0 };
	bool is_whole = ids_read("/proc", &pids) && pids.count;

	ARRAY_EACH(pid, pids)
		is_whole &= ARRAY_PUSH(
			*tree, (struct process_parent){ *pid, status_field(*pid, "PPid:") });
	free(pids.items);
	return is_whole;
}

int path_fd_open(const char *path)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int path_fd_open_as(pid_t tid, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = *path == '/' ? RESOLVE_IN_ROOT : 0 };
	char base_path[PROC_PATH_SIZE];
	AUTO_CLOSE int base = -1;
	long fd;

	snprintf(base_path, sizeof(base_path), "/proc/%d/%s", tid, *path == '/' ? "root" : "cwd");
	base = path_fd_open(base_path);
	if (base < 0)
		return base;
	if (!strcmp(path, "/proc/self/exe")) {
		snprintf(base_path, sizeof(base_path), "/proc/%d/exe", tid);
		return path_fd_open(base_path);
	}
	fd = syscall(SYS_openat2, base, path, &how, sizeof(how));
	return fd < 0 ? -errno : (int)fd;
}

void path_fd_name(int path_fd, char *to, size_t size)
{
	char path[PROC_PATH_SIZE];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
	length = readlink(path, to, size - 1);
	to[length < 0 ? 0 : length] = '\0';
}

int path_fd_reopen(int path_fd)
{
	char path[PROC_PATH_SIZE];
	struct stat status;
	int fd;

	if (fstat(path_fd, &status) < 0 || !S_ISREG(status.st_mode))
		return -ENOEXEC;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}
