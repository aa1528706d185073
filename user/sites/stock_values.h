/* Gives a stock probe's operands their keys and types. */
#pragma once

#include "sites/descriptions.h"
#include "sites/operand.h"
#include "sites/site.h"
#include "sites/symbols.h"

/* Finds the globals that operands name. The symbols are read only if one does. */
struct globals {
	const struct elf_file *file;
	struct symbols symbols;
	bool are_read;
};

/*
 * `site` has its kind. `unreadable` is set to an operand that cannot be read, if any.
 * False if memory ran out.
 */
bool stock_values_read(struct object *object, struct site *site, const struct operand_scope *scope,
		       const char *operands, const struct described_probe *described,
		       struct traceprobe_text *unreadable);

/* An operand_scope's `resolve`. A name that several globals have is not resolved. */
bool globals_resolve(void *globals, struct traceprobe_text name, uint64_t *address);
