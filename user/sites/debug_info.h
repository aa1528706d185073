/* A file's DWARF, its own or its debug file's, and the functions in it. */
#pragma once

#include "sites/debug_file.h"
#include "sites/dwarf_types.h"

struct debug_info {
	Dwarf *dwarf, *shared_dwarf; /* NULL if there is none */
	struct debug_elf separate, shared;
	definition_list definitions;
};

struct debug_function {
	uint64_t address;
	Dwarf_Die die; /* its `addr` is NULL if the function has no debug information */
};

void debug_info_open(struct debug_info *info, const struct elf_file *file);
void debug_info_close(struct debug_info *info);

/* Fills in the DIEs, in one pass over the units. The functions are in order of address. */
void debug_info_find(const struct debug_info *info, struct debug_function *functions, size_t count);
