/* A file's symbols: its own, or those of its separate debug file on this machine. */
#pragma once

#include "sites/debug_file.h"

/* Longer names are left out: symbols can share one, and each would cost its whole length. */
#define SYMBOL_MAX_NAME 16384

struct symbol {
	const char *name;
	uint64_t address, size;
	uint8_t type; /* STT_* */
};

struct symbols {
	ARRAY(struct symbol) list;
	bool is_stripped; /* only exported names were found */
	struct debug_elf debug;
};

/* Names live until this is freed or the file is closed. The list is in order of address. */
int symbols_read(struct symbols *symbols, const struct elf_file *file,
		 struct traceprobe_error *error);
/* The same with the caller's debug file, or NULL, and no search for one. */
int symbols_read_with(struct symbols *symbols, const struct elf_file *file, Elf *debug,
		      struct traceprobe_error *error);
void symbols_free(struct symbols *symbols);

/* The function that holds this address, or NULL. */
const struct symbol *symbols_function_at(const struct symbols *symbols, uint64_t address);

/* Whether it is the rarely run part of a function, which the compiler has moved away. */
bool symbol_is_cold(const struct symbol *symbol);
