/* Counts what calls, jumps to or takes the address of each place in a file's code. */
#pragma once

#include "sites/elf_file.h"

/* A zeroed one, with its file, is ready. The file is searched when the first count is asked for. */
struct references {
	const struct elf_file *file;
	const GElf_Phdr *code;
	uint8_t *counts; /* one for each byte of `code`; NULL if the search failed */
};

/* May be too high, and is UINT8_MAX if that many or unknown. An exported symbol counts as one. */
unsigned references_count(struct references *references, uint64_t address);
void references_free(struct references *references);
