#include "symbolize/module_image.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "sites/demangle.h"
#include "sites/name_marks.h"
#include "symbolize/mini_debug.h"
#include "symbolize/unwinder.h"

#define MOST_SYMBOL_BYTES (512U << 20)
#define MOST_DWARF_BYTES (1U << 30)
#define MOST_ALIASES 16

/* What libdw will read and inflate, or 0 if there is no DWARF. */
static size_t dwarf_size(Elf *elf)
{
	size_t names, total = 0;
	GElf_Shdr header;

	if (!elf || elf_getshdrstrndx(elf, &names) < 0)
		return 0;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn)) && gelf_getshdr(scn, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name);
		GElf_Chdr compressed;

		if (!name || !strstr(name, "debug_") || header.sh_type == SHT_NOBITS ||
		    !strcmp(name, ".debug_gdb_scripts"))
			continue;
		total += MIN(header.sh_size, MOST_DWARF_BYTES + 1);
		if (header.sh_flags & SHF_COMPRESSED && total <= MOST_DWARF_BYTES &&
		    gelf_getchdr(scn, &compressed))
			total += MIN(compressed.ch_size, MOST_DWARF_BYTES + 1);
	}
	return total;
}

static struct debug_elf debug_find(const struct elf_file *file, int root,
				   struct image_sources *sources)
{
	int fd = debug_file_open(file, root);
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);

	if (fd < 0)
		fd = debuginfod_fetch(&sources->debuginfod, id, size, sources->warnings);
	return debug_elf_begin(fd < 0 ? mini_debug_open(file) : fd);
}

/* False if there is no room for it. */
static bool dwarf_open(struct module_image *image, Elf *elf, Dwarf **dwarf,
		       struct image_sources *sources)
{
	size_t size = dwarf_size(elf);

	if (sources->dwarf_bytes + size > MOST_DWARF_BYTES)
		return false;
	image->dwarf_bytes += size;
	sources->dwarf_bytes += size;
	*dwarf = size ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	return true;
}

/* Left to itself, libdw would open whatever path the file gives for the part that dwz has moved. */
static bool dwarf_read(struct module_image *image, int root, struct image_sources *sources)
{
	Dwarf **dwarf = &image->inlines.dwarf;
	bool has_room = dwarf_open(image, image->debug.elf ?: image->file.elf, dwarf, sources);
	int fd = *dwarf ? debug_file_open_shared(*dwarf, root) : DEBUG_FILE_NOT_NEEDED;
	const char *name;
	const void *id;

	if (fd == DEBUG_FILE_NOT_NEEDED)
		return has_room;
	if (fd < 0) {
		ssize_t size = dwelf_dwarf_gnu_debugaltlink(*dwarf, &name, &id);

		fd = debuginfod_fetch(&sources->debuginfod, id, size, sources->warnings);
	}
	image->shared_debug = debug_elf_begin(fd);
	has_room = dwarf_open(image, image->shared_debug.elf, &image->shared_dwarf, sources);
	if (image->shared_dwarf) {
		dwarf_setalt(*dwarf, image->shared_dwarf);
	} else {
		dwarf_end(*dwarf);
		*dwarf = NULL;
	}
	return has_room;
}

static bool names_read(struct module_image *image, struct image_sources *sources)
{
	struct traceprobe_error error;
	bool is_read =
		symbols_read_with(&image->symbols, &image->file, image->debug.elf, &error) == 0;
	size_t size;

	image->go = go_table_find(&image->file);
	size = image->go.size;
	ARRAY_EACH(symbol, image->symbols.list)
		size += sizeof(*symbol) + sizeof(GElf_Sym) + strnlen(symbol->name, FRAME_MAX_NAME);
	if (!is_read || sources->symbol_bytes + size > MOST_SYMBOL_BYTES) {
		symbols_free(&image->symbols);
		image->symbols = (struct symbols){ 0 };
		return false;
	}
	image->symbol_bytes = size;
	sources->symbol_bytes += size;
	return true;
}

const char *image_read(struct module_image *image, int fd, const char *path, int root,
		       struct image_sources *sources)
{
	struct traceprobe_error error;

	if (elf_file_open(&image->file, fd, path, &error) < 0) {
		image->file = (struct elf_file){ 0 };
		return NULL;
	}
	image->eh_frame = dwarf_getcfi_elf(image->file.elf);
	if (!dwarf_size(image->file.elf))
		image->debug = debug_find(&image->file, root, sources);
	if (!names_read(image, sources))
		return "there is room for 512M of symbols; trace fewer programs";
	if (!dwarf_read(image, root, sources))
		return "there is room for 1G of debug information, so inlined functions are left out";
	return NULL;
}

/* Of a function's names, the one that its callers use: "read", and not "__GI___libc_read". */
static const char *public_name(const struct symbols *symbols, const struct symbol *function)
{
	const struct symbol *alias = function;
	const char *best = function->name;

	while (alias-- > symbols->list.items && alias->address == function->address &&
	       function - alias < MOST_ALIASES) {
		ptrdiff_t more = (ptrdiff_t)strspn(alias->name, "_") - (ptrdiff_t)strspn(best, "_");

		if (alias->type == STT_FUNC && alias->size == function->size &&
		    (more < 0 || (!more && strcspn(alias->name, "@") < strcspn(best, "@"))))
			best = alias->name;
	}
	return best;
}

/* The compiler's copies and pieces of a function count for it. */
static size_t unadorned_size(const char *name)
{
	size_t size = strnlen(name, FRAME_MAX_NAME);
	const char *mark = size ? name_mark_find(name + 1, size - 1, MARK_FOLDED) : NULL;

	return mark ? (size_t)(mark - name) : size;
}

/* Returns where the next goes. */
static char *name_add(char *to, const char *name, bool is_go)
{
	char demangled[SYMBOL_MAX_NAME];
	bool is_mangled = !is_go && demangle(name, false, demangled, sizeof(demangled));
	const char *shown = is_mangled ? demangled : name;
	size_t size = is_go || is_mangled ? strnlen(shown, FRAME_MAX_NAME) : unadorned_size(shown);

	if (size < FRAME_MAX_NAME)
		return stpcpy(mempcpy(to, shown, size), "") + 1;
	return stpcpy(mempcpy(to, shown, FRAME_MAX_NAME - sizeof("…")), "…") + 1;
}

static bool address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	ARRAY_EACH(segment, file->segments) {
		*address = offset - segment->p_offset + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return true;
	}
	return false;
}

static Dwarf_Frame *rules_find(const struct module_image *image, uint64_t address)
{
	Dwarf_CFI *debug_frame;
	Dwarf_Frame *rules;

	if (image->eh_frame && dwarf_cfi_addrframe(image->eh_frame, address, &rules) == 0)
		return rules;
	debug_frame = image->inlines.dwarf ? dwarf_getcfi(image->inlines.dwarf) : NULL;
	return debug_frame && dwarf_cfi_addrframe(debug_frame, address, &rules) == 0 ? rules : NULL;
}

static char *point_fill(struct code_point *point, struct module_image *image, uint64_t address,
			char *to)
{
	const struct symbol *symbol = symbols_function_at(&image->symbols, address);
	struct go_function go = go_function_at(&image->go, address);
	const char *functions[INLINES_MAX_DEPTH];
	size_t count = inlines_at(&image->inlines, address, functions);

	if (go.name || symbol) {
		functions[0] = go.name ?: public_name(&image->symbols, symbol);
		count = MAX(count, 1);
	}
	while (count--)
		to = name_add(to, functions[count], go.name);
	point->is_go = go.name;
	point->go_frame_size = go.frame_size;
	point->rules = go.name ? NULL : rules_find(image, address);
	return to;
}

struct code_point image_point(struct module_image *image, const char *path, uint64_t offset,
			      char names[static CODE_POINT_NAMES_SIZE])
{
	struct code_point point = { .names = names };
	char code[sizeof(SIGRETURN_CODE) - 1], *end = names;
	uint64_t address;

	point.is_sigreturn = elf_file_read(&image->file, offset + 1, code, sizeof(code)) &&
			     !memcmp(code, SIGRETURN_CODE, sizeof(code));
	if (address_of(&image->file, offset, &address))
		end = point_fill(&point, image, address, names);
	point.names_size = end > names ? (size_t)(end - names)
				       : (size_t)sprintf(names, "[%.255s]", basename(path)) + 1;
	return point;
}

void image_free(struct module_image *image, struct image_sources *sources)
{
	sources->symbol_bytes -= image->symbol_bytes;
	sources->dwarf_bytes -= image->dwarf_bytes;
	inlines_free(&image->inlines);
	dwarf_end(image->inlines.dwarf);
	dwarf_end(image->shared_dwarf);
	if (image->eh_frame)
		dwarf_cfi_end(image->eh_frame);
	symbols_free(&image->symbols);
	debug_elf_end(&image->shared_debug);
	debug_elf_end(&image->debug);
	elf_file_close(&image->file);
}
