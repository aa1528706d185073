/* The table of functions that Go's runtime needs, and that stripping leaves in. Go 1.18 or later.
 */
#pragma once

#include "sites/elf_file.h"

struct go_table {
	const uint8_t *bytes; /* NULL if the file has none */
	size_t size;
	uint64_t function_count, text, names, pc_values, functions;
	uint8_t pc_unit, flags_offset;
};

#define GO_FRAME_UNKNOWN (-1)
#define GO_FRAME_OUTERMOST (-2)

struct go_function {
	const char *name;   /* NULL if the address is in none */
	int32_t frame_size; /* by how much it has moved the stack pointer there, or one of the above
			     */
};

/* The table points into the open file, or into `bytes`. `text` is for one that does not say. */
struct go_table go_table_find(const struct elf_file *file);
struct go_table go_table_parse(const void *bytes, size_t size, uint64_t text);

struct go_function go_function_at(const struct go_table *table, uint64_t address);
