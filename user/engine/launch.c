#include "engine/launch.h"

#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "support/array.h"
#include "support/cleanup.h"
#include "support/error.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define EXIT_NOT_RUN 127
#define USER_VARIABLES 3

static int cannot_run(const char *name, int errnum, struct traceprobe_error *error)
{
	if (errnum == ENOENT || errnum == ENOTDIR)
		return error_set(
			error, TRACEPROBE_FAULT_NOT_FOUND, errnum,
			access(name, F_OK) == 0 && strchr(name, '/')
				? "cannot run %s: its loader or interpreter is not found"
				: "cannot run %s: command not found; check its name and PATH",
			name);
	return error_set(error, TRACEPROBE_FAULT_NOT_EXECUTABLE, errnum,
			 "cannot run %s (%s): name a program that its user may execute", name,
			 strerror(errnum));
}

static int check_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return errno;
	return S_ISREG(status.st_mode) && status.st_mode & 0111 ? 0 : EACCES;
}

/* As a shell does. We must know the file beforehand, to attach to it. */
static int command_find(char *path, const char *name)
{
	const char *folders = getenv("PATH") ? getenv("PATH") : DEFAULT_PATH;
	int failure = ENOENT;

	if (!*name || strchr(name, '/'))
		return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX ? check_executable(path)
								       : ENAMETOOLONG;
	for (;; folders++) {
		int size = (int)strcspn(folders, ":"), result;

		snprintf(path, PATH_MAX, "%.*s/%s", size ? size : 1, size ? folders : ".", name);
		result = check_executable(path);
		if (result == 0)
			return 0;
		failure = result == EACCES && access(path, F_OK) == 0 ? result : failure;
		folders += size;
		if (!*folders)
			return failure;
	}
}

static struct environment_item variable(const char *name, const char *value)
{
	return (struct environment_item){ name, value, strlen(value), 0 };
}

/* Ours, with the engines' items, and another user's HOME, USER and LOGNAME. One allocation. */
static char **environment_for(const struct launch_options *options)
{
	struct environment_item items[ENVIRONMENT_MOST_ITEMS + USER_VARIABLES];
	const struct account *account = options->account;
	size_t count = options->item_count;
	char **room;

	memcpy(items, options->items, sizeof(options->items));
	if (account && account->uid != geteuid()) {
		items[count++] = variable("HOME=", account->home);
		items[count++] = variable("USER=", account->name);
		items[count++] = variable("LOGNAME=", account->name);
	}
	room = calloc(environment_size(environ, items, count), sizeof(*room));
	return room ? environment_extend(room, environ, items, count) : NULL;
}

static bool become(const struct account *account)
{
	/* Capabilities that let us trace are not the command's. */
	prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
	return !account || account->uid == geteuid() ||
	       (setgroups((size_t)account->group_count, account->groups) == 0 &&
		setgid(account->gid) == 0 && setuid(account->uid) == 0);
}

static void __attribute__((noreturn))
child_run(int socket, const char *path, char **environment, const struct launch_options *options)
{
	int failure;
	char go;

	while ((failure = (int)read(socket, &go, 1)) < 0 && errno == EINTR)
		continue;
	if (failure != 1)
		_exit(EXIT_NOT_RUN);
	if (become(options->account) &&
	    (!options->stdout_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0))
		execvpe(path, (char *const *)options->command, environment);
	failure = errno;
	send(socket, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(EXIT_NOT_RUN);
}

int launch_prepare(struct launch *launch, const struct launch_options *options,
		   struct traceprobe_error *error)
{
	const char *const *command = options->command;
	AUTO_FREE char **environment = environment_for(options);
	int sockets[2], failure = command_find(launch->path, command[0]);
	pid_t pid;

	if (failure)
		return cannot_run(command[0], failure, error);
	if (!environment)
		return error_no_memory(error);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return error_system(error, errno, "cannot make a socket: %s", strerror(errno));
	pid = fork();
	if (pid == 0) {
		close(sockets[0]);
		child_run(sockets[1], launch->path, environment, options);
	}
	cleanup_fd(&sockets[1]);
	if (pid < 0) {
		cleanup_fd(&sockets[0]);
		return error_system(error, errno, "cannot start a process: %s", strerror(errno));
	}
	launch->pid = pid;
	launch->socket = sockets[0];
	return 0;
}

int launch_release(struct launch *launch, struct traceprobe_error *error)
{
	int failure = 0;

	send(launch->socket, "", 1, MSG_NOSIGNAL);
	while (read(launch->socket, &failure, sizeof(failure)) < 0 && errno == EINTR)
		continue;
	if (failure)
		return cannot_run(launch->path, failure, error);
	close(TAKE(launch->socket, -1));
	return 0;
}

void launch_cancel(struct launch *launch)
{
	if (!launch->pid || launch->socket < 0)
		return;
	shutdown(launch->socket, SHUT_RDWR);
	close(TAKE(launch->socket, -1));
	while (waitpid(launch->pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	launch->pid = 0;
}
