#include "engine/agent/library.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <traceprobe/agent.h>
#include <zlib.h>

#include "engine/agent/installed.h"
#include "support/cleanup.h"

#define LIBRARY_NAME "libtraceprobe-agent.so"

/* From library_bytes.S. */
extern const char agent_library_start[] __attribute__((visibility("hidden")));
extern const char agent_library_end[] __attribute__((visibility("hidden")));

#define LIBRARY_SIZE ((size_t)(agent_library_end - agent_library_start))

static bool is_library(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO_FREE char *bytes = malloc(LIBRARY_SIZE + 1);

	return bytes && read(fd, bytes, LIBRARY_SIZE + 1) == (ssize_t)LIBRARY_SIZE &&
	       !memcmp(bytes, agent_library_start, LIBRARY_SIZE);
}

/* Others must not be able to change what our programs load. */
static bool folder_make(const char *path)
{
	struct statvfs system;
	struct stat status;

	if (mkdir(path, 0755) == 0)
		chmod(path, 0755);
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & 022) && statvfs(path, &system) == 0 &&
	       !(system.f_flag & ST_NOEXEC);
}

/* It is never removed, because a process that we have left may still run programs. */
static bool library_write(const char *path)
{
	char draft[PATH_MAX + 8];
	AUTO_CLOSE int fd = -1;

	snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return false;
	if (write(fd, agent_library_start, LIBRARY_SIZE) == (ssize_t)LIBRARY_SIZE &&
	    fchmod(fd, 0644) == 0 && rename(draft, path) == 0)
		return true;
	unlink(draft);
	return false;
}

int agent_library_find(char path[static PATH_MAX], struct traceprobe_error *error)
{
	const char *home = geteuid() ? secure_getenv("HOME") : NULL;
	/* Last those where a cleaner may remove our folder, and a stranger then take its name. */
	const char *const places[][2] = { { "/var/cache", "" },
					  { home, "/.cache" },
					  { "/var/tmp", "" },
					  { "/tmp", "" },
					  { secure_getenv("TMPDIR"), "" },
					  { "/dev/shm", "" },
					  { "/", "" } };
	const uLong sum = crc32_z(0, (const Bytef *)agent_library_start, LIBRARY_SIZE);

	snprintf(path, PATH_MAX, "%s", AGENT_INSTALLED_FOLDER "/" LIBRARY_NAME);
	if (!strpbrk(path, " :") && is_library(path))
		return 0;
	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		const char *place = places[i][0];
		int size;

		/* The loader splits LD_PRELOAD at those two. */
		if (!place || *place != '/' || strpbrk(place, " :") || strlen(place) > PATH_MAX / 2)
			continue;
		size = snprintf(path, PATH_MAX, "%s%s/traceprobe-%u", place, places[i][1],
				geteuid());
		if (!folder_make(path))
			continue;
		snprintf(path + size, PATH_MAX - (size_t)size, "/libtraceprobe-agent-%08lx.so",
			 sum);
		if ((is_library(path) && utimensat(AT_FDCWD, path, NULL, 0) == 0) ||
		    library_write(path))
			return 0;
	}
	return error_system(
		error, EROFS,
		"there is nowhere to put the agent's library: install traceprobe, or set TMPDIR to "
		"a folder that may be written and executed");
}

int traceprobe_agent_path(char *path, size_t size, struct traceprobe_error *error)
{
	char found[PATH_MAX];

	error = ERROR_OR_SCRATCH(error);
	if (agent_library_find(found, error) < 0)
		return -error->errnum;
	return (size_t)snprintf(path, size, "%s", found) < size
		       ? 0
		       : error_system(error, ERANGE, "the agent's path needs %zu bytes",
				      strlen(found) + 1);
}
