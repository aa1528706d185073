#include "sites/name_marks.h"

#include <string.h>

#include "support/array.h"

static const struct {
	const char *text;
	unsigned kinds;
} marks[] = {
	{ ".constprop.", MARK_WHOLE | MARK_RESHAPED | MARK_FOLDED },
	{ ".isra.", MARK_WHOLE | MARK_RESHAPED | MARK_FOLDED },
	{ ".specialized.", MARK_WHOLE | MARK_RESHAPED | MARK_FOLDED },
	{ ".lto_priv.", MARK_WHOLE | MARK_FOLDED },
	{ ".llvm.", MARK_WHOLE | MARK_FOLDED },
	{ ".__uniq.", MARK_WHOLE | MARK_FOLDED },
	{ ".localalias", MARK_WHOLE },
	{ ".part.", MARK_RESHAPED | MARK_FOLDED },
	{ ".cold", MARK_FOLDED },
	{ "@", MARK_FOLDED },
};

bool name_mark_begins(const char *text, enum name_mark kind)
{
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (marks[i].kinds & kind && !strncmp(text, marks[i].text, strlen(marks[i].text)))
			return true;
	return false;
}

const char *name_mark_find(const char *name, size_t size, enum name_mark kind)
{
	const char *first = NULL;

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const char *found = marks[i].kinds & kind ? memmem(name, size, marks[i].text,
								   strlen(marks[i].text))
							  : NULL;

		if (found && (!first || found < first))
			first = found;
	}
	return first;
}
