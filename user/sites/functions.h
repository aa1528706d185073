/* Makes sites at the entries and exits of the functions that the user has asked for. */
#pragma once

#include "sites/elf_file.h"
#include "sites/site.h"
#include "sites/wishes.h"

#define FUNCTIONS_MAX_MATCHES 5000 /* of one pattern in one file */

int functions_find(struct object *object, const struct elf_file *file, wish_list *wishes,
		   const struct warnings *warnings, struct traceprobe_error *error);
