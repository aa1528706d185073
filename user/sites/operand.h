/* Parses the operands of a probe note, such as "-4@8(%rbp)" or "8@[sp, 16]". */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#include <operand.h>
#include <traceprobe/event.h>

#define OPERAND_TRUE \
	((struct operand){ 1, OPERAND_CONSTANT, TRACEPROBE_VALUE_BOOL, OPERAND_NO_REGISTER, \
			   .index = OPERAND_NO_REGISTER })

struct operand_scope {
	uint16_t machine; /* EM_X86_64 or EM_AARCH64 */
	uint64_t address; /* of the probed instruction */
	/* Finds a symbol's address. May be NULL. */
	bool (*resolve)(void *context, struct traceprobe_text symbol, uint64_t *address);
	void *context;
};

/* A register, by its DWARF number, plus an offset, as a pointer. Unreadable for a vector one. */
struct operand operand_of_register(uint16_t machine, uint64_t number, int64_t offset);

/* The number in operands of one such as "edi", or OPERAND_NO_REGISTER. */
uint8_t operand_x86_register(const char *name);

/* Its DWARF number. */
static inline uint64_t operand_stack_pointer(uint16_t machine)
{
	return machine == EM_X86_64 ? 7 : 31;
}

/* How many there are in a list. */
size_t operands_count(const char *text);

/*
 * Parses the next operand of a list and moves `text` past it; false at the end. One that cannot be
 * understood, or that a probe cannot read, is OPERAND_UNREADABLE. Its type is a number's.
 */
bool operand_parse(const char **text, const struct operand_scope *scope, struct operand *operand);
