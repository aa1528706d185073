/* MiniDebugInfo: the compressed symbols that Fedora and its kin leave in a stripped file. */
#pragma once

#include "sites/elf_file.h"

/* A descriptor of the ELF file that holds them, or -1. */
int mini_debug_open(const struct elf_file *file);
