/* Where the x86-64 System V ABI, AAPCS64 and Go put arguments and results. */
#pragma once

#include "sites/location.h"

/* How far a call's arguments have been laid out. */
struct call {
	uint16_t machine;
	bool is_go, is_rust;
	bool is_unsure; /* of an earlier argument, and so of all that follow */
	size_t registers, vector_registers, stack_words;
};

/* Where the next argument is at the first instruction, if it is an integer or a pointer. */
struct piece call_next_word(struct call *call);

/* These fill in the pieces, given the type. The result comes first, as it may take a register. */
void call_place_result(struct call *call, struct location *result);
void call_place_argument(struct call *call, struct location *argument);

/* The canonical frame address plus an offset, at the first instruction. */
struct piece call_frame(const struct call *call, int64_t offset);

/* Whether arguments are ever passed in that register. */
bool call_uses_register(const struct call *call, uint64_t number);
