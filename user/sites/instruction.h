/* Decodes machine code as far as finding a function's exits needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* to `target` or the next instruction */
	FLOW_JUMP,   /* to `target` */
	FLOW_INDIRECT,
	FLOW_RETURN,
	FLOW_TRAP,
};

struct instruction {
	uint64_t address, target;
	uint64_t reference; /* an address that it reads or takes, relative to its own; or 0 */
	uint64_t table;	    /* that an indirect jump indexes by its absolute address, or 0 */
	enum flow flow;
	uint32_t
		registers_set; /* if it is not probeable: a bit for each, as operands number them */
	uint16_t sum_register; /* not 0 if it adds two registers into this one */
	uint16_t jump_register; /* not 0 if it jumps to where this one points */
	uint8_t size;
	bool is_probeable; /* every kernel takes a probe on it, and runs it faithfully */
	bool is_nop, is_locked, moves_stack;
	bool is_exclusive; /* a trap between such a load and its store fails the store for ever */
	bool is_unsigned_at_most; /* a branch with the condition of Go's stack check */
	bool is_target;		  /* of a direct jump; for the caller to fill in */
};

struct instruction_decoder {
	size_t capstone;
	struct cs_insn *scratch; /* NULL for arm64 */
};

bool instruction_decoder_open(struct instruction_decoder *decoder, uint16_t machine);
void instruction_decoder_close(struct instruction_decoder *decoder);

/* False unless we are sure of the instruction's size and of where it leads. */
bool instruction_decode(struct instruction_decoder *decoder, const uint8_t *code, size_t size,
			uint64_t address, struct instruction *instruction);
