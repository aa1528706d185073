#include "symbolize/module.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "support/cleanup.h"

#define MOST_POINT_BYTES (64U << 20)
#define LARGEST_COPY (2 << 20)
#define MOST_COPIED_BYTES (64U << 20)
#define FRESH_SECONDS 600
#define RULES_SIZE 1024 /* about what libdw takes for an address */

struct cached_point {
	uint64_t offset;
	struct code_point point;
	size_t size;
	UT_hash_handle hh;
	char names[];
};

/* A file may take four descriptors, and half of them all are left for probes. */
static bool has_room(const struct modules *modules)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       HASH_COUNT(modules->table) < limit.rlim_cur / 8;
}

static struct module *module_new(const char *path)
{
	size_t size = strlen(path) + 1;
	struct module *module = calloc(1, sizeof(*module) + size);

	if (!module)
		return NULL;
	module->fd = module->root = -1;
	memcpy(module->path, path, size);
	return module;
}

/* A program that has just been built may be overwritten again before we have come to read it. */
static void fresh_file_copy(struct modules *modules, struct module *module,
			    const struct stat *status)
{
	bool is_wanted = status->st_size <= LARGEST_COPY &&
			 modules->copied_bytes < MOST_COPIED_BYTES &&
			 time(NULL) - status->st_mtime < FRESH_SECONDS;
	AUTO_CLOSE int file = is_wanted ? path_fd_reopen(module->fd) : -1;
	AUTO_CLOSE int copy = file < 0 ? -1 : memfd_create("module", MFD_CLOEXEC);

	if (copy < 0 || sendfile(copy, file, NULL, (size_t)status->st_size) != status->st_size)
		return;
	close(module->fd);
	module->fd = TAKE(copy, -1);
	module->copied_bytes = (size_t)status->st_size;
	modules->copied_bytes += module->copied_bytes;
}

struct module *module_hold(struct modules *modules, const struct mappings *mappings,
			   const struct mapping *mapping, int root)
{
	AUTO_CLOSE int path_fd = mapping_path_fd(mappings, mapping);
	struct stat status = { 0 };
	struct module_key key;
	struct module *module;

	if (path_fd >= 0)
		fstat(path_fd, &status);
	memset(&key, 0, sizeof(key));
	key.device = mapping->device;
	key.inode = mapping->inode;
	key.changed = status.st_ctim;
	HASH_FIND(hh, modules->table, &key, sizeof(key), module);
	if (!module && (module = module_new(mapping->path))) {
		module->key = key;
		HASH_ADD(hh, modules->table, key, sizeof(key), module);
		if (!HASH_ADDED(module)) {
			free(module);
			return NULL;
		}
		module->written = status.st_mtim;
		module->fd = has_room(modules) ? TAKE(path_fd, -1) : -EMFILE;
		if (module->fd >= 0)
			fresh_file_copy(modules, module, &status);
		if (module->fd >= 0 && root >= 0)
			module->root = fcntl(root, F_DUPFD_CLOEXEC, 0);
	}
	if (module)
		module->users++;
	return module;
}

/* Not by its ctime, which also changes when a file is deleted or renamed. */
static bool is_rewritten(const struct module *module)
{
	struct stat status;

	return fstat(module->fd, &status) < 0 ||
	       memcmp(&status.st_mtim, &module->written, sizeof(module->written)) != 0;
}

static void module_read(struct modules *modules, struct module *module)
{
	AUTO_CLOSE int path_fd = module->fd;
	const char *shortage = NULL;

	module->was_read = true;
	module->fd = path_fd < 0 ? path_fd : path_fd_reopen(path_fd);
	if (module->fd == -EMFILE)
		shortage = "too many files are open; raise the limit with ulimit -n";
	else if (module->fd >= 0 && (module->copied_bytes || !is_rewritten(module)))
		shortage = image_read(&module->image, module->fd, module->path, module->root,
				      &modules->sources);
	if (shortage && !TAKE(modules->has_warned, true))
		warnings_add(modules->sources.warnings, "stacks through %s are incomplete: %s",
			     module->path, shortage);
}

struct module *modules_vdso(struct modules *modules, uint64_t offset)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
	struct module *vdso = modules->vdso;

	if (offset >= size)
		return NULL;
	if (vdso || !(vdso = modules->vdso = module_new("vdso")))
		return vdso;
	vdso->was_read = true;
	vdso->fd = memfd_create("vdso", MFD_CLOEXEC);
	if (write(vdso->fd, header, size) == (ssize_t)size)
		image_read(&vdso->image, vdso->fd, vdso->path, -1, &modules->sources);
	return vdso;
}

const struct code_point *module_point(struct modules *modules, struct module *module,
				      uint64_t offset)
{
	char names[CODE_POINT_NAMES_SIZE];
	struct cached_point *cached;
	struct code_point point;

	HASH_FIND(hh, module->points, &offset, sizeof(offset), cached);
	if (cached)
		return &cached->point;
	if (!module->was_read)
		module_read(modules, module);
	point = image_point(&module->image, module->path, offset, names);
	cached = calloc(1, sizeof(*cached) + point.names_size);
	if (cached) {
		cached->offset = offset;
		HASH_ADD(hh, module->points, offset, sizeof(offset), cached);
	}
	if (!cached || !HASH_ADDED(cached)) {
		free(point.rules);
		free(cached);
		return NULL;
	}
	point.names = memcpy(cached->names, names, point.names_size);
	cached->point = point;
	cached->size = sizeof(*cached) + point.names_size + RULES_SIZE;
	modules->point_bytes += cached->size;
	return &cached->point;
}

static void points_clear(struct modules *modules, struct module *module)
{
	for (struct cached_point *cached = module->points; cached; cached = cached->hh.next) {
		modules->point_bytes -= cached->size;
		free(cached->point.rules);
	}
	HASH_FREE_ALL(module->points);
}

static void module_free(struct modules *modules, struct module *module)
{
	modules->copied_bytes -= module->copied_bytes;
	points_clear(modules, module);
	image_free(&module->image, &modules->sources);
	cleanup_fd(&module->fd);
	cleanup_fd(&module->root);
	free(module);
}

void modules_trim(struct modules *modules, uint64_t used_before_ns)
{
	bool is_full = modules->point_bytes > MOST_POINT_BYTES;
	struct module *module, *next;

	HASH_ITER(hh, modules->table, module, next) {
		if (is_full)
			points_clear(modules, module);
		if (module->users || module->used_ns >= used_before_ns)
			continue;
		HASH_DEL(modules->table, module);
		module_free(modules, module);
	}
}

void modules_free(struct modules *modules)
{
	modules_trim(modules, UINT64_MAX);
	if (modules->vdso)
		module_free(modules, modules->vdso);
	debuginfod_close(&modules->sources.debuginfod);
}
