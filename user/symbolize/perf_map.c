#include "symbolize/perf_map.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sites/process.h"
#include "support/cleanup.h"

#define BLOCK_SIZE 16384
#define RANGE_OVERHEAD 64

struct jit_range {
	uint64_t first, last;
	char name[];
};

/* Ranges that overlap are equal. Those in the tree never do. */
static int compare_ranges(const void *left, const void *right)
{
	const struct jit_range *a = left, *b = right;

	return (a->first > b->last) - (a->last < b->first);
}

static struct jit_range *range_find(const struct perf_map *map, const struct jit_range *range)
{
	struct jit_range **found = tfind(range, &map->ranges, compare_ranges);

	return found ? *found : NULL;
}

static bool number_read(char **at, uint64_t *number)
{
	if (!isxdigit((unsigned char)**at))
		return false;
	errno = 0;
	*number = strtoull(*at, at, 16);
	if (errno || !isblank((unsigned char)**at))
		return false;
	*at += strspn(*at, " \t");
	return true;
}

/* A line that makes no sense is left out. */
static void line_add(struct perf_map *map, char *line)
{
	AUTO_FREE struct jit_range *range = NULL;
	uint64_t start, size;
	size_t length;

	if (!number_read(&line, &start) || !number_read(&line, &size) || !size ||
	    start + size < start)
		return;
	line[strcspn(line, "\r")] = '\0';
	length = strnlen(line, PERF_MAP_MAX_NAME);
	range = length ? calloc(1, sizeof(*range) + length + 1) : NULL;
	if (!range)
		return;
	range->first = start;
	range->last = start + size - 1;
	memcpy(range->name, line, length);
	for (struct jit_range *old; (old = range_find(map, range)); free(old)) {
		tdelete(old, &map->ranges, compare_ranges);
		map->memory -= RANGE_OVERHEAD + strlen(old->name);
	}
	if (!tsearch(range, &map->ranges, compare_ranges))
		return;
	map->memory += RANGE_OVERHEAD + length;
	range = NULL;
}

/* Returns how much of the block it has used. A last line with no end may yet get one. */
static size_t block_add(struct perf_map *map, char *block, size_t size)
{
	char *line = block;

	for (char *end; (end = memchr(line, '\n', (size_t)(block + size - line))); line = end + 1) {
		*end = '\0';
		if (!TAKE(map->is_in_line, false))
			line_add(map, line);
	}
	if (line > block || size < BLOCK_SIZE)
		return (size_t)(line - block);
	block[size - 1] = '\0';
	if (!TAKE(map->is_in_line, true))
		line_add(map, line);
	return size;
}

const char *perf_map_read(struct perf_map *map, int fd, size_t room)
{
	char block[BLOCK_SIZE];
	struct stat status;

	if (fstat(fd, &status) < 0)
		return NULL;
	if (status.st_ino != map->inode || (uint64_t)status.st_size < map->position)
		perf_map_clear(map);
	map->inode = status.st_ino;
	/* What we have may name code that has since been replaced. */
	if (status.st_size > PERF_MAP_MAX_FILE) {
		perf_map_clear(map);
		return "it is over 512M: restart the program";
	}
	for (size_t used = 1; used && map->position < (uint64_t)status.st_size;) {
		ssize_t size;

		if (map->memory >= room)
			return "there is no room for more names: trace fewer programs";
		size = pread(fd, block, sizeof(block), (off_t)map->position);
		used = size > 0 ? block_add(map, block, (size_t)size) : 0;
		map->position += used;
	}
	return NULL;
}

const char *perf_map_update(struct perf_map *map, struct process_view owner, size_t room)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | O_NOFOLLOW,
				.resolve = owner.root < 0 ? 0 : RESOLVE_IN_ROOT };
	AUTO_CLOSE int path_fd = -1, fd = -1;
	struct stat status;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", owner.pid);
	path_fd = (int)syscall(SYS_openat2, owner.root < 0 ? AT_FDCWD : owner.root, path, &how,
			       sizeof(how));
	if (path_fd < 0 || fstat(path_fd, &status) < 0)
		return NULL;
	/* A link could make us copy lines of someone else's file into the trace. */
	if (!S_ISREG(status.st_mode) || status.st_nlink != 1)
		return "it is a link or no regular file: remove it";
	if (status.st_uid != owner.uid && status.st_uid != 0)
		return "it belongs to another user: remove it, and restart the program";
	fd = path_fd_reopen(path_fd);
	return fd < 0 ? "it cannot be read: run with sudo" : perf_map_read(map, fd, room);
}

const char *perf_map_name(const struct perf_map *map, uint64_t address)
{
	const struct jit_range *range = range_find(map, &(struct jit_range){ address, address });

	return range ? range->name : NULL;
}

void perf_map_clear(struct perf_map *map)
{
	tdestroy(map->ranges, free);
	*map = (struct perf_map){ 0 };
}
