/* The names of the kernel's functions, each with "_[k]" at its end. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "support/array.h"

#define KERNEL_FRAME_SUFFIX "_[k]"

/* A zeroed one is empty. */
struct kallsyms {
	ARRAY(struct kernel_symbol) symbols;
	ARRAY(char) names;
};

/* Takes text in the form of /proc/kallsyms. It stays empty if the addresses are hidden. */
void kallsyms_read(struct kallsyms *kallsyms, FILE *file);

/* NULL if the address is in no function that is known. */
const char *kallsyms_name(const struct kallsyms *kallsyms, uint64_t address);

void kallsyms_free(struct kallsyms *kallsyms);
