/* Finds the functions that the user has asked for among a file's symbols, and adds their sites. */
#pragma once

#include "sites/elf_file.h"
#include "sites/function_pattern.h"
#include "sites/site.h"

#define FUNCTIONS_MAX_MATCHES 5000 /* of one pattern in one file */

int functions_find(struct object *object, const struct elf_file *file,
		   struct function_patterns *patterns, const struct warnings *warnings,
		   struct traceprobe_error *error);
