/* Where a variable is while a probe fires, and the operands that read it or its fields. */
#pragma once

#include <operand.h>

#include "sites/dwarf_types.h"

#define LOCATION_MAX_PIECES 4

struct location {
	Dwarf_Die type; /* its `addr` is NULL with no debug information */
	/* As with DW_OP_piece, the variable is these one after the other. With none it is lost. */
	struct piece {
		struct operand operand; /* its value, or its address if it is in memory */
		uint64_t size;
		bool is_in_memory;
	} pieces[LOCATION_MAX_PIECES];
	size_t piece_count;
	uint64_t offset; /* of the field that is meant */
	uint8_t bit_offset, bit_size;
};

/* In a register, or in memory at an offset from it. Registers have their DWARF numbers. */
struct piece piece_of_register(uint16_t machine, uint64_t number);
struct piece piece_of_memory(uint16_t machine, uint64_t number, int64_t offset);

static inline struct location location_of(struct piece piece)
{
	return (struct location){ .pieces = { piece }, .piece_count = 1 };
}

/* Reads it as that TRACEPROBE_VALUE_*. The operand is OPERAND_UNREADABLE if no probe can. */
struct operand location_read(const struct location *location, uint8_t type);

/* Reads the text in the array that is there. */
struct operand location_read_array(const struct location *location);

/* Moves to what the pointer there points to. Its type is left alone. */
void location_follow(struct location *location);

void location_enter(struct location *location, const struct field *field);
