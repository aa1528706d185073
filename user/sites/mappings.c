#include "sites/mappings.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <traceprobe/abi.h>

#include "support/cleanup.h"

/* A line is: start-end permissions offset major:minor inode path. */
static bool mapping_parse(char *line, struct mapping *mapping)
{
	unsigned long major;

	mapping->start = strtoull(line, &line, 16);
	mapping->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 6) < 6 || line[3] != 'x' || line[4] != 'p')
		return false;
	mapping->offset = strtoull(line + 5, &line, 16);
	major = strtoul(line, &line, 16);
	mapping->device = makedev(major, strtoul(line + 1, &line, 16));
	mapping->inode = strtoull(line, &line, 10);
	mapping->path = line + strspn(line, " ");
	mapping->path[strcspn(mapping->path, "\n")] = '\0';
	return mapping->inode && *mapping->path == '/';
}

/* Returns the number of lines, which is 0 for a thread that has exited. */
static int read_thread(struct mappings *mappings, pid_t tid)
{
	AUTO_FCLOSE FILE *maps = process_open(tid, "maps");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	int lines = 0;

	if (!maps)
		return errno == ENOENT || errno == ESRCH ? 0 : -errno;
	mappings->tid = tid;
	for (; getline(&line, &capacity, maps) > 0; lines++) {
		struct mapping mapping;

		if (!mapping_parse(line, &mapping))
			continue;
		mapping.path = strdup(mapping.path);
		if (!mapping.path || !ARRAY_PUSH(mappings->list, mapping)) {
			free(mapping.path);
			return -ENOMEM;
		}
	}
	return lines;
}

static int read_any_thread(struct mappings *mappings)
{
	char path[PROC_PATH_SIZE];
	int result = 0;
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", mappings->pid);
	tasks = opendir(path);
	if (!tasks)
		return 0;
	for (struct dirent *entry; result <= 0 && (entry = readdir(tasks));)
		if (entry->d_name[0] != '.')
			result = read_thread(mappings, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(tasks);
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

void mappings_free(struct mappings *mappings)
{
	ARRAY_EACH(mapping, mappings->list)
		free(mapping->path);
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

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mappings->tid,
		 mapping->start, mapping->end);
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
