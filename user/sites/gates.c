/*
 * A loader calls _dl_debug_state when it has mapped new files and has not yet run their code. A
 * debugger keeps its breakpoint in that function, where a uprobe would swallow it, so we probe the
 * calls to it instead. The gate at execve is for programs that have no loader, or a new one.
 */
#include "sites/gates.h"

#include <fnmatch.h>
#include <string.h>

#include "support/cleanup.h"

#define LARGEST_LOADER (32U << 20)
#define MOST_CALLS 32

struct wanted {
	uint64_t debug_state, execve, thread_exit;
};

static int symbol_visit(void *context, const char *name, const GElf_Sym *symbol)
{
	struct wanted *wanted = context;

	if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
		return 0;
	if (!strcmp(name, "_dl_debug_state"))
		wanted->debug_state = symbol->st_value;
	else if (!strcmp(name, "execve"))
		wanted->execve = symbol->st_value;
	else if (!strcmp(name, "pthread_exit"))
		wanted->thread_exit = symbol->st_value;
	return 0;
}

/*
 * If a call or jump to `target` is at `at`, where to probe it: a jump itself, and for a call the
 * next instruction, because the kernel's emulation of a call would skip a shadow stack. Or else -1.
 */
static int64_t branch_probe(GElf_Half machine, const uint8_t *code, int64_t at, int64_t target)
{
	int32_t word;

	if (machine == EM_X86_64) {
		if (code[at] != 0xe8 && code[at] != 0xe9)
			return -1;
		memcpy(&word, code + at + 1, sizeof(word));
		return at + 5 + word != target ? -1 : code[at] == 0xe8 ? at + 5 : at;
	}
	memcpy(&word, code + at, sizeof(word));
	if (at % 4 || (word & 0x7c000000) != 0x14000000)
		return -1;
	return at + (int32_t)((uint32_t)word << 6) / 16 == target ? at : -1;
}

static bool gate_add(struct object *object, uint64_t offset, enum gate_type type)
{
	return !offset || ARRAY_PUSH(object->gates, (struct gate){ offset, type });
}

static bool loader_gates_add(struct object *object, const struct elf_file *file, uint64_t function)
{
	const GElf_Phdr *segment = elf_file_segment(file, function, 1, PF_X);
	AUTO_FREE uint8_t *code = NULL;
	size_t found = 0;

	if (!segment || segment->p_filesz > LARGEST_LOADER)
		return true;
	code = malloc(segment->p_filesz);
	if (!code || !elf_file_read(file, segment->p_offset, code, segment->p_filesz))
		return code != NULL;
	for (int64_t at = 0; at + 5 < (int64_t)segment->p_filesz && found < MOST_CALLS; at++) {
		int64_t probe = branch_probe(file->machine, code, at,
					     (int64_t)(function - segment->p_vaddr));

		if (probe < 0)
			continue;
		if (!gate_add(object, segment->p_offset + (uint64_t)probe, GATE_LOADER))
			return false;
		found++;
	}
	return found || gate_add(object, elf_file_offset(file, function, 1, PF_X), GATE_LOADER);
}

int gates_find(struct object *object, const struct elf_file *file, struct traceprobe_error *error)
{
	struct wanted wanted = { 0 };
	GElf_Ehdr header;

	/* Any other file may have a great many symbols, and has no gate. */
	if (fnmatch("?(*/)@(ld-|ld.|libc.|libc-)*([!/])", file->path, FNM_EXTMATCH) &&
	    (object->interpreter || !gelf_getehdr(file->elf, &header) || !header.e_entry ||
	     strstr(basename(file->path), ".so")))
		return 0;
	/* Only a static program, which exports nothing, has these among its own symbols. */
	if (elf_symbols(file->elf, SHT_DYNSYM, symbol_visit, &wanted) == 0 && !object->interpreter)
		elf_symbols(file->elf, SHT_SYMTAB, symbol_visit, &wanted);
	if ((wanted.debug_state && !loader_gates_add(object, file, wanted.debug_state)) ||
	    (wanted.execve && wanted.thread_exit &&
	     !gate_add(object, elf_file_offset(file, wanted.thread_exit, 1, PF_X),
		       GATE_THREAD_EXIT)) ||
	    (wanted.execve &&
	     !gate_add(object, elf_file_offset(file, wanted.execve, 1, PF_X), GATE_EXEC)))
		return error_no_memory(error);
	return 0;
}
