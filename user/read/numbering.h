/* Numbers distinct byte strings from 0, and keeps them by number. A zeroed one is empty. */
#pragma once

#include "support/array.h"
#include "support/intern.h"

struct numbering {
	struct intern table;
	ARRAY(struct traceprobe_text) texts; /* their bytes never move */
};

/* False if memory ran out. */
static inline bool numbering_add(struct numbering *numbering, const void *bytes, size_t size,
				 uint32_t *number)
{
	struct interned found;

	if (numbering->texts.count == UINT32_MAX ||
	    !ARRAY_RESERVE(numbering->texts, numbering->texts.count + 1))
		return false;
	found = intern_get(&numbering->table, (struct traceprobe_text){ bytes, size });
	if (!found.id)
		return false;
	/* The table's copy of a key follows its record, which is empty here. */
	if (found.is_new)
		numbering->texts.items[numbering->texts.count++] =
			(struct traceprobe_text){ found.record, size };
	*number = (uint32_t)(found.id - 1);
	return true;
}

static inline void numbering_free(struct numbering *numbering)
{
	intern_clear(&numbering->table);
	free(numbering->texts.items);
}
