#include "open/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_set(const char *variable)
{
	return *(getenv(variable) ?: "");
}

pid_t browser_open(const char *url)
{
	const char *const argv[] = { "sh", "-c", "exec ${BROWSER:-xdg-open} \"$0\"", url, NULL };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	pid_t process;

	if (!is_set("BROWSER") && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
		return 0;
	/* It outlives us, so it holds neither our terminal nor our pipes. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&files);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	if (posix_spawn(&process, "/bin/sh", &files, &attributes, (char *const *)argv, environ))
		process = 0;
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return process;
}

bool browser_has_failed(pid_t *process)
{
	int status;

	if (!*process || waitpid(*process, &status, WNOHANG) <= 0)
		return false;
	*process = 0;
	return status != 0;
}
