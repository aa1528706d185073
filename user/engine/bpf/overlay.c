#include "engine/bpf/overlay.h"

#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "support/cleanup.h"
#include "support/clock.h"

#define START_TIME_FIELD 22
#define LONGEST_MOUNT (64U << 10)

/* On CLOCK_REALTIME, and up to a tick early. */
static uint64_t process_start_ns(pid_t pid)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "stat");
	char line[1024] = "", *at;

	at = file && fread(line, 1, sizeof(line) - 1, file) ? strrchr(line, ')') : NULL;
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) +
			       strtoull(at, NULL, 10) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK))
		  : 0;
}

/* The layers are as they were given to mount, so a relative one is looked for from here. */
static int layers_search(char *options, const char *inner)
{
	bool is_lower = false;
	int result = -EALREADY;

	for (char *word; (word = strsep(&options, ","));) {
		is_lower = !strncmp(word, "lowerdir", strlen("lowerdir")) && strchr(word, '=');
		word = is_lower ? strchr(word, '=') + 1 : NULL;
		for (char *layer; (layer = strsep(&word, ":"));) {
			char path[PATH_MAX];
			int fd;

			snprintf(path, sizeof(path), "%s/%s", layer, inner);
			if (*layer && (fd = path_fd_open(path)) >= 0)
				return fd;
			result = *layer && access(layer, F_OK) < 0 ? -errno : result;
		}
	}
	return result;
}

static int lower_find(pid_t tid, const char *path)
{
	AUTO_FCLOSE FILE *mounts = process_open(tid, "mounts");
	AUTO_FREE char *buffer = malloc(LONGEST_MOUNT), *options = NULL;
	struct mntent mount;
	size_t longest = 0;

	while (mounts && buffer && getmntent_r(mounts, &mount, buffer, LONGEST_MOUNT)) {
		size_t size = strcmp(mount.mnt_dir, "/") ? strlen(mount.mnt_dir) : 0;

		if (size < longest || strcmp(mount.mnt_type, "overlay") != 0 ||
		    strncmp(path, mount.mnt_dir, size) != 0 || path[size] != '/')
			continue;
		longest = size;
		free(options);
		options = strdup(mount.mnt_opts);
	}
	return options ? layers_search(options, path + longest) : -ENOENT;
}

int overlay_lower(const struct mappings *mappings, const struct mapping *mapping, int path_fd)
{
	struct stat shown, lower;
	struct statfs system;
	AUTO_CLOSE int fd = -1;

	if (fstatfs(path_fd, &system) < 0 || system.f_type != OVERLAYFS_SUPER_MAGIC ||
	    fstat(path_fd, &shown) < 0 ||
	    (uint64_t)shown.st_ctim.tv_sec * NS_PER_S + (uint64_t)shown.st_ctim.tv_nsec <
		    process_start_ns(mappings->pid))
		return -EALREADY;
	fd = lower_find(mappings->tid, mapping->path);
	if (fd >= 0 && fstat(fd, &lower) == 0 &&
	    !memcmp(&lower.st_ctim, &shown.st_ctim, sizeof(lower.st_ctim)))
		return -EALREADY;
	return TAKE(fd, -1);
}
