#include "symbolize/module.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "sites/demangle.h"
#include "support/cleanup.h"

#define MOST_SYMBOL_BYTES (512U << 20)

/* A file may take two descriptors, and half of them all are left for probes. */
static bool has_room(const struct modules *modules)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       HASH_COUNT(modules->table) < limit.rlim_cur / 4;
}

static struct module *module_new(struct modules *modules, struct module_key key, const char *path)
{
	size_t size = strlen(path) + 1;
	AUTO_FREE struct module *module = calloc(1, sizeof(*module) + size);

	if (!module)
		return NULL;
	module->key = key;
	memcpy(module->path, path, size);
	HASH_ADD(hh, modules->table, key, sizeof(key), module);
	return HASH_ADDED(module) ? TAKE(module, NULL) : NULL;
}

struct module *module_hold(struct modules *modules, const struct mappings *mappings,
			   const struct mapping *mapping)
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
	if (!module && (module = module_new(modules, key, mapping->path))) {
		module->fd = has_room(modules) ? TAKE(path_fd, -1) : -EMFILE;
		module->written = status.st_mtim;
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

static void symbols_drop(struct module *module)
{
	symbols_free(&module->symbols);
	elf_file_close(&module->file);
	module->symbols = (struct symbols){ 0 };
	module->file = (struct elf_file){ 0 };
	module->symbol_bytes = 0;
}

static void limit_warn(struct modules *modules, const struct module *module, const char *cause)
{
	if (!TAKE(modules->has_warned, true))
		warnings_add(modules->warnings, "samples in %s have no function names: %s",
			     module->path, cause);
}

static void module_read(struct modules *modules, struct module *module)
{
	AUTO_CLOSE int path_fd = module->fd;
	struct traceprobe_error error;

	module->was_read = true;
	if (path_fd == -EMFILE)
		limit_warn(modules, module,
			   "too many files are open; raise the limit with ulimit -n");
	module->fd = path_fd < 0 ? path_fd : path_fd_reopen(path_fd);
	if (module->fd < 0 || is_rewritten(module))
		return;
	if (elf_file_open(&module->file, module->fd, module->path, &error) < 0) {
		module->file = (struct elf_file){ 0 };
		return;
	}
	if (symbols_read(&module->symbols, &module->file, &error) < 0)
		symbols_drop(module);
	ARRAY_EACH(symbol, module->symbols.list)
		module->symbol_bytes +=
			sizeof(*symbol) + sizeof(GElf_Sym) + strnlen(symbol->name, MODULE_MAX_NAME);
	if (modules->symbol_bytes + module->symbol_bytes > MOST_SYMBOL_BYTES) {
		limit_warn(modules, module,
			   "there is room for 512M of symbols; trace fewer programs");
		symbols_drop(module);
	}
	modules->symbol_bytes += module->symbol_bytes;
}

static const struct symbol *function_find(const struct module *module, uint64_t offset)
{
	ARRAY_EACH(segment, module->file.segments)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return symbols_function_at(&module->symbols,
						   offset - segment->p_offset + segment->p_vaddr);
	return NULL;
}

void module_name(struct modules *modules, struct module *module, uint64_t offset,
		 char to[static MODULE_MAX_NAME])
{
	const struct symbol *function;

	if (!module->was_read)
		module_read(modules, module);
	function = function_find(module, offset);
	if (!function)
		snprintf(to, MODULE_MAX_NAME, "[%.255s]", basename(module->path));
	else if (!demangle(function->name, false, to, MODULE_MAX_NAME))
		snprintf(to, MODULE_MAX_NAME, "%.*s", (int)strcspn(function->name, "@"),
			 function->name);
}

void modules_trim(struct modules *modules)
{
	struct module *module, *next;

	HASH_ITER(hh, modules->table, module, next) {
		if (module->users)
			continue;
		HASH_DEL(modules->table, module);
		modules->symbol_bytes -= module->symbol_bytes;
		symbols_drop(module);
		cleanup_fd(&module->fd);
		free(module);
	}
}
