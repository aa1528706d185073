/* Finds the globals that operands name. The file's symbols are read only if one does. */
#pragma once

#include <traceprobe/event.h>

#include "sites/symbols.h"

struct globals {
	const struct elf_file *file;
	struct symbols symbols; /* in order of name */
	bool are_read;
};

/* An operand_scope's `resolve`. A name that several globals have is not resolved. */
bool globals_resolve(void *globals, struct traceprobe_text name, uint64_t *address);
