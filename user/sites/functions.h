/* Makes sites at the entries and exits of the functions that the user has asked for. */
#pragma once

#include "sites/elf_file.h"
#include "sites/function_pattern.h"
#include "sites/site.h"

#define FUNCTIONS_MAX_MATCHES 5000 /* of one pattern in one file */

int functions_find(struct object *object, const struct elf_file *file,
		   function_pattern_list *patterns, const struct warnings *warnings,
		   struct traceprobe_error *error);
