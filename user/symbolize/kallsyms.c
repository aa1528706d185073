#include "symbolize/kallsyms.h"

#include <string.h>

#include "support/cleanup.h"

/* The list gives no sizes, and lacks what was loaded since it was read. */
#define LARGEST_FUNCTION (128U << 10)

struct kernel_symbol {
	uint64_t address;
	size_t name; /* its offset in the names */
};

static int compare_addresses(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	if (a->address == b->address)
		return (a->name > b->name) - (a->name < b->name);
	return a->address > b->address ? 1 : -1;
}

/* A line is: address type name, and perhaps [module]. What follows a dot is the compiler's. */
static bool line_add(struct kallsyms *kallsyms, char *line)
{
	struct kernel_symbol symbol = { strtoull(line, &line, 16), kallsyms->names.count };
	size_t size;

	if (!symbol.address || strnlen(line, 3) < 3 || !strchr("tTwW", line[1]))
		return true;
	size = strcspn(line + 3, ".\t\n");
	if (!ARRAY_RESERVE(kallsyms->names, symbol.name + size + sizeof(KERNEL_FRAME_SUFFIX)))
		return false;
	memcpy(mempcpy(kallsyms->names.items + symbol.name, line + 3, size), KERNEL_FRAME_SUFFIX,
	       sizeof(KERNEL_FRAME_SUFFIX));
	kallsyms->names.count += size + sizeof(KERNEL_FRAME_SUFFIX);
	return ARRAY_PUSH(kallsyms->symbols, symbol);
}

void kallsyms_read(struct kallsyms *kallsyms, FILE *file)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, file) > 0 && line_add(kallsyms, line))
		continue;
	if (kallsyms->symbols.count)
		qsort(kallsyms->symbols.items, kallsyms->symbols.count,
		      sizeof(struct kernel_symbol), compare_addresses);
}

const char *kallsyms_name(const struct kallsyms *kallsyms, uint64_t address)
{
	const struct kernel_symbol *symbols = kallsyms->symbols.items;
	size_t low = 0, high = kallsyms->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address - symbols[low - 1].address < LARGEST_FUNCTION
		       ? kallsyms->names.items + symbols[low - 1].name
		       : NULL;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	free(kallsyms->symbols.items);
	free(kallsyms->names.items);
}
