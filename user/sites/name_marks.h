/* What compilers and linkers add to the name of a function's copy, piece or version. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum name_mark {
	MARK_WHOLE = 1,	   /* a call of it is a call of the function */
	MARK_RESHAPED = 2, /* its parameters may not be the function's */
	MARK_FOLDED = 4,   /* its frames count for the function */
};

bool name_mark_begins(const char *text, enum name_mark kind);

/* The first mark of that kind that begins and ends in these bytes, or NULL. */
const char *name_mark_find(const char *name, size_t size, enum name_mark kind);
