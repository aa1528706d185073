/* Finds where a function begins and each place where it may leave, or why that is not certain. */
#pragma once

#include "sites/instruction.h"
#include "sites/symbols.h"
#include "sites/unwind.h"

#define FUNCTION_MAX_SIZE (4U << 20)
#define FUNCTIONS_MAX_TOTAL_SIZE (64U << 20)

/* What is known of one file. */
struct exit_finder {
	const struct elf_file *file;
	const struct symbols *symbols;
	struct unwind unwind;
	struct instruction_decoder decoder;
	struct range linkage[3]; /* the sections through which other files are called */
	uint64_t decoded;	 /* bytes so far */
	bool has_go, allows_shadow_stack;
};

struct function_exit {
	uint64_t address;
	struct range callee; /* of a tail call, if it is known and in this file */
	bool is_tail_call;
};

struct function_exits {
	uint64_t entry; /* there and at each exit, the stack is as at the first instruction */
	ARRAY(struct function_exit) list;
	uint32_t registers_lost; /* set by the instructions that come before the entry */
	bool is_go;
};

/* False if memory ran out. Close it either way. */
bool exit_finder_open(struct exit_finder *finder, const struct elf_file *file,
		      const struct symbols *symbols);
void exit_finder_close(struct exit_finder *finder);

/* Returns NULL, or the reason for leaving the function alone. Free the list either way. */
const char *function_exits_find(struct exit_finder *finder, const struct symbol *function,
				struct function_exits *exits);
