#include "sites/globals.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "sites/site.h"

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct symbol *)left)->name, ((const struct symbol *)right)->name);
}

static void globals_read(struct globals *globals)
{
	struct symbols *symbols = &globals->symbols;

	globals->are_read = true;
	if (symbols_read(symbols, globals->file, NULL) < 0)
		symbols->list.count = 0;
	if (symbols->list.count)
		qsort(symbols->list.items, symbols->list.count, sizeof(struct symbol),
		      compare_names);
}

bool globals_resolve(void *context, struct traceprobe_text name, uint64_t *address)
{
	struct globals *globals = context;
	const struct symbol *found, *first;
	char text[OBJECT_MAX_TEXT];
	size_t count;

	if (!globals->are_read)
		globals_read(globals);
	first = globals->symbols.list.items;
	count = globals->symbols.list.count;
	snprintf(text, sizeof(text), "%.*s", (int)name.size, name.data);
	found = count ? bsearch(&(struct symbol){ .name = text }, first, count, sizeof(*first),
				compare_names)
		      : NULL;
	if (!found)
		return false;
	*address = found->address;
	/* An exported name is there twice, once from each table. */
	for (const struct symbol *near = found - MIN(found - first, 2);
	     near < first + count && near <= found + 2; near++)
		if (near->address != *address && !compare_names(near, found))
			return false;
	return true;
}
