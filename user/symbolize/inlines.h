/* Which functions have been inlined at an address, by a file's DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "support/array.h"

#define INLINES_MAX_DEPTH 64

typedef ARRAY(struct die_range) die_ranges;

/* Zeroed but for `dwarf`, which stays the caller's. */
struct inlines {
	Dwarf *dwarf;
	bool is_indexed;
	die_ranges unit_ranges;
	ARRAY(struct indexed_unit) units;
	size_t range_count;
};

/*
 * Gives the names, perhaps mangled, of the function that holds the address, and then of each that
 * is inlined in the one before. Returns how many there are.
 */
size_t inlines_at(struct inlines *inlines, uint64_t address,
		  const char *names[static INLINES_MAX_DEPTH]);

void inlines_free(struct inlines *inlines);
