#include "engine/bpf/context/code.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "sites/demangle.h"
#include "support/cleanup.h"

#define MOST_SYMBOL_BYTES (512U << 20)

/* A file may take two descriptors, and half of them all are left for probes. */
static bool has_room(const struct codes *codes)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       HASH_COUNT(codes->table) < limit.rlim_cur / 4;
}

static struct code *code_new(struct codes *codes, struct code_key key, const char *path)
{
	size_t size = strlen(path) + 1;
	AUTO_FREE struct code *code = calloc(1, sizeof(*code) + size);

	if (!code)
		return NULL;
	code->key = key;
	memcpy(code->path, path, size);
	HASH_ADD(hh, codes->table, key, sizeof(key), code);
	return HASH_ADDED(code) ? TAKE(code, NULL) : NULL;
}

struct code *code_hold(struct codes *codes, const struct mappings *mappings,
		       const struct mapping *mapping)
{
	AUTO_CLOSE int path_fd = mapping_path_fd(mappings, mapping);
	struct stat status = { 0 };
	struct code_key key;
	struct code *code;

	if (path_fd >= 0)
		fstat(path_fd, &status);
	memset(&key, 0, sizeof(key));
	key.device = mapping->device;
	key.inode = mapping->inode;
	key.changed = status.st_ctim;
	HASH_FIND(hh, codes->table, &key, sizeof(key), code);
	if (!code && (code = code_new(codes, key, mapping->path))) {
		code->fd = has_room(codes) ? TAKE(path_fd, -1) : -EMFILE;
		code->written = status.st_mtim;
	}
	if (code)
		code->users++;
	return code;
}

/* Not by its ctime, which also changes when a file is deleted or renamed. */
static bool is_rewritten(const struct code *code)
{
	struct stat status;

	return fstat(code->fd, &status) < 0 ||
	       memcmp(&status.st_mtim, &code->written, sizeof(code->written)) != 0;
}

static void symbols_drop(struct code *code)
{
	symbols_free(&code->symbols);
	elf_file_close(&code->file);
	code->symbols = (struct symbols){ 0 };
	code->file = (struct elf_file){ 0 };
	code->symbol_bytes = 0;
}

static void limit_warn(struct codes *codes, const struct code *code, const char *cause)
{
	if (!TAKE(codes->has_warned, true))
		warnings_add(codes->warnings, "samples in %s have no function names: %s",
			     code->path, cause);
}

static void code_read(struct codes *codes, struct code *code)
{
	AUTO_CLOSE int path_fd = code->fd;
	struct traceprobe_error error;

	code->was_read = true;
	if (path_fd == -EMFILE)
		limit_warn(codes, code, "too many files are open; raise the limit with ulimit -n");
	code->fd = path_fd < 0 ? path_fd : path_fd_reopen(path_fd);
	if (code->fd < 0 || is_rewritten(code))
		return;
	if (elf_file_open(&code->file, code->fd, code->path, &error) < 0) {
		code->file = (struct elf_file){ 0 };
		return;
	}
	if (symbols_read(&code->symbols, &code->file, &error) < 0)
		symbols_drop(code);
	ARRAY_EACH(symbol, code->symbols.list)
		code->symbol_bytes +=
			sizeof(*symbol) + sizeof(GElf_Sym) + strnlen(symbol->name, CODE_MAX_NAME);
	if (codes->symbol_bytes + code->symbol_bytes > MOST_SYMBOL_BYTES) {
		limit_warn(codes, code, "there is room for 512M of symbols; trace fewer programs");
		symbols_drop(code);
	}
	codes->symbol_bytes += code->symbol_bytes;
}

static const struct symbol *function_find(const struct code *code, uint64_t offset)
{
	ARRAY_EACH(segment, code->file.segments)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return symbols_function_at(&code->symbols,
						   offset - segment->p_offset + segment->p_vaddr);
	return NULL;
}

void code_name(struct codes *codes, struct code *code, uint64_t offset,
	       char to[static CODE_MAX_NAME])
{
	const struct symbol *function;

	if (!code->was_read)
		code_read(codes, code);
	function = function_find(code, offset);
	if (!function)
		snprintf(to, CODE_MAX_NAME, "[%.255s]", basename(code->path));
	else if (!demangle(function->name, false, to, CODE_MAX_NAME))
		snprintf(to, CODE_MAX_NAME, "%.*s", (int)strcspn(function->name, "@"),
			 function->name);
}

void codes_trim(struct codes *codes)
{
	struct code *code, *next;

	HASH_ITER(hh, codes->table, code, next) {
		if (code->users)
			continue;
		HASH_DEL(codes->table, code);
		codes->symbol_bytes -= code->symbol_bytes;
		symbols_drop(code);
		cleanup_fd(&code->fd);
		free(code);
	}
}
