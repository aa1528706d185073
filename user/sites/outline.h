/* Finds where a function begins and each place where it may leave, or why that is not certain. */
#pragma once

#include "sites/instruction.h"
#include "sites/symbols.h"
#include "sites/unwind.h"

#define OUTLINE_MAX_FUNCTION (4U << 20)
#define OUTLINE_MAX_TOTAL (64U << 20)

/* What is known of one file. */
struct outliner {
	const struct elf_file *file;
	const struct symbols *symbols;
	struct unwind unwind;
	struct instruction_decoder decoder;
	struct range linkage[3]; /* the sections through which other files are called */
	uint64_t decoded;	 /* bytes so far */
	bool has_go, allows_shadow_stack;
};

struct outline_exit {
	uint64_t address;
	struct range callee; /* of a tail call, if it is known and in this file */
	bool is_tail_call;
	bool is_callees; /* it is in a tail callee, and not in the function itself */
};

struct outline {
	uint64_t entry; /* there and at each exit, the stack is as at the first instruction */
	ARRAY(struct outline_exit) exits;
};

/* False if memory ran out. Close it either way. */
bool outliner_open(struct outliner *outliner, const struct elf_file *file,
		   const struct symbols *symbols);
void outliner_close(struct outliner *outliner);

/* Returns NULL, or the reason for leaving the function alone. Free `exits` either way. */
const char *outline_find(struct outliner *outliner, const struct symbol *function,
			 struct outline *outline);
