#include "route/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "support/cleanup.h"

static int is_trace_file(const struct dirent *entry)
{
	return !fnmatch("@(metadata|stream*([-_0-9]))", entry->d_name, FNM_EXTMATCH);
}

/* Readers of a trace skip hidden files. */
static int is_foreign_file(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && !is_trace_file(entry);
}

bool folder_is_replaceable(int fd)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(fd, ".", &entries, is_foreign_file, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	return count == 0;
}

int folder_empty(int fd)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(fd, ".", &entries, is_trace_file, NULL);
	int result = count < 0 ? -1 : 0;

	for (int i = 0; i < count; i++) {
		if (result == 0)
			result = unlinkat(fd, entries[i]->d_name, 0);
		free(entries[i]);
	}
	return result;
}

int folder_remove(int base, const char *path)
{
	AUTO_CLOSE int fd = openat(base, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 || folder_empty(fd) < 0 ? -1 : unlinkat(base, path, AT_REMOVEDIR);
}
