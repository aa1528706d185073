/* Gives a stock probe's operands their keys and types. */
#pragma once

#include "sites/descriptions.h"
#include "sites/operand.h"
#include "sites/site.h"

/*
 * `site` has its kind, and `frame` may be NULL. `unreadable` is set to an operand that cannot be
 * read, if any. False if memory ran out.
 */
bool stock_values_read(struct object *object, struct site *site, const struct operand_scope *scope,
		       const char *operands, const struct described_probe *described,
		       const struct operand *frame, struct traceprobe_text *unreadable);
