/* Makes sites at the entries and exits of the functions that have matched. */
#pragma once

#include "sites/function_pattern.h"
#include "sites/site.h"
#include "sites/symbols.h"

#define FUNCTION_CATEGORY "function"
#define FUNCTION_TAIL_CALL_KEY "tail_call"

struct function_match {
	const struct symbol *symbol;
	struct function_pattern *pattern;
	bool with_parameters; /* in its name */
};

/* In order of address. Of the matches of one function, the first gives it its name. */
struct function_matches {
	const struct elf_file *file;
	struct symbols symbols;
	ARRAY(struct function_match) list;
	bool shows_all_refusals;
};

int function_sites_add(struct object *object, const struct function_matches *matches,
		       const struct warnings *warnings, struct traceprobe_error *error);
