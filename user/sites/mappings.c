#include "sites/mappings.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <traceprobe/abi.h>

#include "support/cleanup.h"

/* A line is: start-end permissions offset major:minor inode path. True if it is code. */
static bool mapping_parse(char *line, struct mapping *mapping)
{
	unsigned long major;
	bool is_code;

	*mapping = (struct mapping){ .start = strtoull(line, &line, 16) };
	mapping->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 6) < 6 || line[4] != 'p')
		return false;
	is_code = line[3] == 'x';
	mapping->offset = strtoull(line + 5, &line, 16);
	major = strtoul(line, &line, 16);
	mapping->device = makedev(major, strtoul(line + 1, &line, 16));
	mapping->inode = strtoull(line, &line, 10);
	mapping->path = line + strspn(line, " ");
	mapping->path[strcspn(mapping->path, "\n")] = '\0';
	if (*mapping->path != '/' || !strcmp(mapping->path, "/anon_hugepage (deleted)"))
		mapping->inode = 0;
	return is_code;
}

static bool mapping_add(mapping_array *list, struct mapping mapping)
{
	mapping.path = strdup(mapping.path);
	if (mapping.path && ARRAY_PUSH(*list, mapping))
		return true;
	free(mapping.path);
	return false;
}

/* Returns the number of lines, which is 0 for a thread that has exited. */
static int read_thread(struct mappings *mappings, pid_t tid)
{
	AUTO_FCLOSE FILE *maps = process_open(tid, "maps");
	AUTO_FREE char *odd = NULL, *even = NULL;
	struct mapping before = { 0 }, mapping;
	size_t capacities[2] = { 0 };
	bool was_copy = false;
	int lines = 0;

	if (!maps)
		return errno == ENOENT || errno == ESRCH ? 0 : -errno;
	mappings->tid = tid;
	for (; getline(lines % 2 ? &odd : &even, &capacities[lines % 2], maps) > 0; lines++) {
		bool is_code = mapping_parse(lines % 2 ? odd : even, &mapping);
		bool is_copy = is_code && !mapping.inode;
		const struct mapping *neighbour = is_copy ? &before : was_copy ? &mapping : NULL;

		if ((is_code && mapping.inode && !mapping_add(&mappings->list, mapping)) ||
		    (neighbour && neighbour->inode && before.end == mapping.start &&
		     !mapping_add(&mappings->beside_copies, *neighbour)))
			return -ENOMEM;
		before = mapping;
		was_copy = is_copy;
	}
	return lines;
}

static int read_any_thread(struct mappings *mappings)
{
	id_list threads = { 0 };
	int result = process_threads_read(mappings->pid, &threads) ? 0 : -ENOMEM;

	for (size_t i = 0; result <= 0 && i < threads.count; i++)
		result = read_thread(mappings, threads.items[i]);
	free(threads.items);
	return result;
}

int mappings_read(struct mappings *mappings, pid_t pid, struct traceprobe_error *error)
{
	int result;

	*mappings = (struct mappings){ .pid = pid };
	result = read_thread(mappings, pid);
	if (result == 0 || result == -EACCES)
		result = read_any_thread(mappings);
	if (result > 0)
		return 0;
	mappings_free(mappings);
	if (result == 0)
		return error_system(
			error, ESRCH,
			"process %d has exited, or is a kernel thread: name a running program",
			pid);
	return error_system(error, -result,
			    "cannot read the memory map of process %d (%s): run with sudo, or with "
			    "CAP_SYS_PTRACE",
			    pid, strerror(-result));
}

static void map_files_path(char path[static PROC_PATH_SIZE], pid_t tid,
			   const struct mapping *mapping)
{
	snprintf(path, PROC_PATH_SIZE, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
		 mapping->start, mapping->end);
}

bool mappings_read_one(struct mappings *mappings, pid_t pid, pid_t tid, uint64_t start,
		       uint64_t size, uint64_t offset)
{
	char link[PROC_PATH_SIZE], path[PATH_MAX] = "";
	uint64_t page = (uint64_t)getpagesize();
	struct mapping mapping = { start, start + (size + page - 1) / page * page, offset,
				   .path = path };
	AUTO_CLOSE int path_fd = -1;
	struct stat status;

	*mappings = (struct mappings){ .pid = pid, .tid = tid };
	map_files_path(link, tid, &mapping);
	if (readlink(link, path, sizeof(path) - 1) <= 0)
		return false;
	if (stat(link, &status) < 0 &&
	    ((path_fd = path_fd_open_as(tid, path)) < 0 || fstat(path_fd, &status) < 0))
		return false;
	mapping.device = status.st_dev;
	mapping.inode = status.st_ino;
	return mapping_add(&mappings->list, mapping);
}

void mappings_free(struct mappings *mappings)
{
	ARRAY_EACH(mapping, mappings->list)
		free(mapping->path);
	ARRAY_EACH(mapping, mappings->beside_copies)
		free(mapping->path);
	free(mappings->beside_copies.items);
	free(mappings->list.items);
	*mappings = (struct mappings){ 0 };
}

/* Keeps the descriptor only if it is the mapped file, and not one that has taken its name. */
static int if_mapped(int fd, const struct mapping *mapping)
{
	struct stat status;

	if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == mapping->inode))
		return fd;
	close(fd);
	return -ESTALE;
}

/* The exact way needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE, and the other two do not. */
int mapping_path_fd(const struct mappings *mappings, const struct mapping *mapping)
{
	char path[PROC_PATH_SIZE];
	int exact, fd;

	map_files_path(path, mappings->tid, mapping);
	exact = path_fd_open(path);
	if (exact >= 0)
		return exact;
	fd = if_mapped(path_fd_open_as(mappings->tid, mapping->path), mapping);
	if (fd >= 0)
		return fd;
	snprintf(path, sizeof(path), "/proc/%d/exe", mappings->tid);
	fd = if_mapped(path_fd_open(path), mapping);
	return fd >= 0 ? fd : exact;
}

static bool memory_read(pid_t tid, uint64_t address, void *to, size_t size)
{
	struct iovec ours = { to, size }, theirs = { (void *)address, size };

	return process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

struct traceprobe_registry *mapping_registry(const struct mappings *mappings,
					     const struct mapping *mapping, int64_t table_from_code)
{
	uint64_t address = mapping->start - mapping->offset + (uint64_t)table_from_code;
	AUTO_FREE struct traceprobe_registry *registry = malloc(sizeof(*registry));

	if (!registry ||
	    !memory_read(mappings->tid, address, &registry->count, sizeof(registry->count)) ||
	    registry->count > TRACEPROBE_REGISTRY_CAPACITY ||
	    !memory_read(mappings->tid, address + sizeof(registry->count), registry->names,
			 registry->count * sizeof(registry->names[0])))
		return NULL;
	for (size_t i = 0; i < registry->count; i++)
		registry->names[i][TRACEPROBE_REGISTRY_NAME_SIZE - 1] = '\0';
	return TAKE(registry, NULL);
}
