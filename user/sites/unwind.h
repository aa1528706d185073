/* What a file's unwind tables say of its code. Stripping leaves them in. */
#pragma once

#include <elfutils/libdw.h>

#include "sites/elf_file.h"

struct range {
	uint64_t start, size;
};

static inline bool range_has(struct range range, uint64_t address)
{
	return address - range.start < range.size;
}

struct unwind {
	const struct elf_file *file;
	Dwarf_CFI *frames; /* or NULL */
	uint64_t index_address, index_offset;
	uint32_t index_count;
};

void unwind_open(struct unwind *unwind, const struct elf_file *file);
void unwind_close(struct unwind *unwind);

/* The function, or part of one, that holds the address. Empty if the tables have none. */
struct range unwind_range(const struct unwind *unwind, uint64_t address);

/* The canonical frame address: the caller's stack pointer, as a DWARF register and an offset. */
struct cfa {
	uint64_t base;
	int64_t offset;
};

#define CFA_COMPUTED UINT64_MAX /* the base, if it takes a program to find it */

bool unwind_cfa(const struct unwind *unwind, uint64_t address, struct cfa *cfa);

/* Whether the stack is known to be deeper there than at the function's entry. */
bool unwind_has_frame(const struct unwind *unwind, uint64_t address);
