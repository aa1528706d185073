/* A function's parameters at its first instruction, and its result at a return. */
#pragma once

#include "sites/calling_convention.h"
#include "sites/debug_info.h"

#define PARAMETERS_MAX 64

struct parameters {
	struct call call; /* with nothing laid out */
	bool has_debug_info, has_result;
	struct location result;
	size_t count;
	struct parameter {
		const char *name;
		struct location location;
	} list[PARAMETERS_MAX];
};

/* `is_clone`: the compiler made it from another function, and may have changed its convention. */
void parameters_read(struct parameters *parameters, uint16_t machine, bool is_go, bool is_clone,
		     struct debug_function *function);

/* The integer argument of that number, with the type of the parameter that is there, if any is. */
struct location parameters_word(const struct parameters *parameters, size_t number);
