/* Separate debug files on this machine, in the places where gdb looks. */
#pragma once

#include <elfutils/libdw.h>

#include "sites/elf_file.h"

#define DEBUG_FILE_NOT_NEEDED (-2)

/*
 * A descriptor of the one that has the file's build id or checksum, or -1. It is looked for below
 * `root`, the O_PATH descriptor of a container's root or -1, and then below ours.
 */
int debug_file_open(const struct elf_file *file, int root);

/* Likewise the one into which dwz has moved what several share, or DEBUG_FILE_NOT_NEEDED. */
int debug_file_open_shared(Dwarf *dwarf, int root);

struct debug_elf {
	Elf *elf; /* NULL if there is none */
	int fd;
};

/* Takes over the descriptor, which may be negative. */
struct debug_elf debug_elf_begin(int fd);
void debug_elf_end(const struct debug_elf *debug);
