/* Turns what --args asks for into the values of one function's sites. */
#pragma once

#include "sites/function_args.h"
#include "sites/parameters.h"
#include "sites/value_list.h"

struct function_values {
	struct object *object;
	const struct warnings *warnings;
	const char *name; /* of the function */
	definition_list *definitions;
	uint32_t registers_lost; /* before the entry's probe: a bit for each */
	bool is_instant;	 /* it is one instruction, whose site takes all values */
	bool returns;		 /* and does not only jump away */
	struct value_list at_entry, at_return;
};

/* One that the function lacks is left out, and gets a `fault`. False if memory ran out. */
bool function_values_add(struct function_values *values, const struct parameters *parameters,
			 function_arg_list *args);
