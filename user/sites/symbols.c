#include "sites/symbols.h"

#include <string.h>

#define MOST_SYMBOLS_BEFORE 64

static int symbol_visit(void *context, const char *name, const GElf_Sym *entry)
{
	struct symbols *symbols = context;
	struct symbol symbol = { name, entry->st_value, entry->st_size,
				 GELF_ST_TYPE(entry->st_info) };

	if (!*name || symbol.type == STT_FILE || symbol.type == STT_TLS ||
	    strnlen(name, SYMBOL_MAX_NAME) == SYMBOL_MAX_NAME)
		return 0;
	return ARRAY_PUSH(symbols->list, symbol) ? 0 : -ENOMEM;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

int symbols_read_with(struct symbols *symbols, const struct elf_file *file, Elf *debug,
		      struct traceprobe_error *error)
{
	int count;

	*symbols = (struct symbols){ 0 };
	count = elf_symbols(file->elf, SHT_SYMTAB, symbol_visit, symbols);
	if (count == 0 && debug)
		count = elf_symbols(debug, SHT_SYMTAB, symbol_visit, symbols);
	symbols->is_stripped = count == 0;
	/* The full table may spell a name with its version, as "open@@GLIBC_2.2.5". */
	if (count < 0 || elf_symbols(file->elf, SHT_DYNSYM, symbol_visit, symbols) < 0)
		return error_no_memory(error);
	if (symbols->list.count)
		qsort(symbols->list.items, symbols->list.count, sizeof(struct symbol),
		      compare_addresses);
	return 0;
}

int symbols_read(struct symbols *symbols, const struct elf_file *file,
		 struct traceprobe_error *error)
{
	GElf_Shdr table;
	struct debug_elf debug = debug_elf_begin(
		elf_file_section(file, ".symtab", &table) ? -1 : debug_file_open(file, -1));
	int result = symbols_read_with(symbols, file, debug.elf, error);

	symbols->debug = debug;
	return result;
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->list.items);
	debug_elf_end(&symbols->debug);
}

const struct symbol *symbols_function_at(const struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->list.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->list.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* Labels, and aliases that have no size, may lie between. */
	for (size_t back = 1; back <= low && back <= MOST_SYMBOLS_BEFORE; back++) {
		const struct symbol *symbol = &symbols->list.items[low - back];

		if (symbol->type == STT_FUNC && address - symbol->address < symbol->size)
			return symbol;
	}
	return NULL;
}

bool symbol_is_cold(const struct symbol *symbol)
{
	const char *mark = strstr(symbol->name, ".cold");

	return mark && (!mark[5] || mark[5] == '.');
}
