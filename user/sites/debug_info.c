#include "sites/debug_info.h"

#include <dwarf.h>

#define DEEPEST 32

struct search {
	struct debug_function *functions;
	size_t count;
	const void *last_visited;
};

void debug_info_open(struct debug_info *info, const struct elf_file *file)
{
	GElf_Shdr section;
	Elf *elf = file->elf;
	int shared_fd;

	*info = (struct debug_info){ 0 };
	if (!elf_file_section(file, ".debug_info", &section) &&
	    !elf_file_section(file, ".zdebug_info", &section)) {
		info->separate = debug_elf_begin(debug_file_open(file, -1));
		elf = info->separate.elf;
	}
	info->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	/* Left to itself, libdw would open whatever path the file names, a device or a pipe too. */
	shared_fd = info->dwarf ? debug_file_open_shared(info->dwarf, -1) : DEBUG_FILE_NOT_NEEDED;
	if (shared_fd == DEBUG_FILE_NOT_NEEDED)
		return;
	info->shared = debug_elf_begin(shared_fd);
	if (info->shared.elf)
		info->shared_dwarf = dwarf_begin_elf(info->shared.elf, DWARF_C_READ, NULL);
	if (info->shared_dwarf) {
		dwarf_setalt(info->dwarf, info->shared_dwarf);
	} else {
		dwarf_end(info->dwarf);
		info->dwarf = NULL;
	}
}

void debug_info_close(struct debug_info *info)
{
	dwarf_end(info->dwarf);
	dwarf_end(info->shared_dwarf);
	debug_elf_end(&info->separate);
	debug_elf_end(&info->shared);
	free(info->definitions.items);
}

/* The first function at or above the address, or NULL. */
static struct debug_function *function_from(const struct search *search, uint64_t address)
{
	size_t low = 0, high = search->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (search->functions[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < search->count ? &search->functions[low] : NULL;
}

/* Whether its code has a wanted function. If it is one, that gets it. */
static bool ranges_search(const struct search *search, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct debug_function *function = function_from(search, start);

		if (!function || function->address >= end)
			continue;
		if (function->address == start && dwarf_tag(die) == DW_TAG_subprogram)
			function->die = *die;
		return true;
	}
	return false;
}

static void scope_search(struct search *search, Dwarf_Die *scope, int depth)
{
	Dwarf_Die child;

	DIE_EACH_CHILD(child, scope)
	{
		if (!die_is_new(&child, &search->last_visited))
			return;
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			ranges_search(search, &child);
		if (depth < DEEPEST)
			scope_search(search, &child, depth + 1);
	}
}

void debug_info_find(const struct debug_info *info, struct debug_function *functions, size_t count)
{
	struct search search = { functions, count, NULL };
	Dwarf_Die root;

	for (Dwarf_CU *unit = NULL;
	     info->dwarf && !dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &root, NULL);) {
		search.last_visited = root.addr;
		if (ranges_search(&search, &root))
			scope_search(&search, &root, 0);
	}
}
