/* Another build's symbols would put probes inside instructions, so a debug file needs proof. */
#include "sites/symbols.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <string.h>
#include <zlib.h>

#include "sites/process.h"
#include "support/cleanup.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define LONGEST_BUILD_ID 64
#define LARGEST_SUMMED (4ULL << 30)
#define MOST_SYMBOLS_BEFORE 64

struct identity {
	const void *build_id;
	ssize_t build_id_size;
	GElf_Word sum;
};

static bool sum_matches(int fd, GElf_Word expected)
{
	uint8_t block[16384];
	uint64_t total = 0;
	uLong sum = 0;

	for (ssize_t got;
	     total < LARGEST_SUMMED && (got = pread(fd, block, sizeof(block), (off_t)total)) > 0;
	     total += (uint64_t)got)
		sum = crc32_z(sum, block, (size_t)got);
	return sum == expected;
}

static bool identity_matches(const struct identity *identity, Elf *elf, int fd)
{
	const void *id;

	if (identity->build_id_size <= 0)
		return sum_matches(fd, identity->sum);
	return dwelf_elf_gnu_build_id(elf, &id) == identity->build_id_size &&
	       !memcmp(id, identity->build_id, (size_t)identity->build_id_size);
}

static bool debug_try(struct symbols *symbols, const struct identity *identity, const char *path)
{
	AUTO_CLOSE int path_fd = path_fd_open(path);
	AUTO_CLOSE int fd = path_fd < 0 ? -1 : path_fd_reopen(path_fd);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);

	if (!elf || !identity_matches(identity, elf, fd)) {
		elf_end(elf);
		return false;
	}
	symbols->debug = elf;
	symbols->debug_fd = TAKE(fd, -1);
	return true;
}

static bool debug_find_by_id(struct symbols *symbols, const struct identity *identity)
{
	char digits[2 * LONGEST_BUILD_ID + 1], path[PATH_MAX];
	const uint8_t *id = identity->build_id;

	if (identity->build_id_size < 2 || identity->build_id_size > LONGEST_BUILD_ID)
		return false;
	for (ssize_t i = 0; i < identity->build_id_size; i++)
		snprintf(digits + 2 * i, 3, "%02x", id[i]);
	snprintf(path, sizeof(path), DEBUG_ROOT "/.build-id/%.2s/%s.debug", digits, digits + 2);
	return debug_try(symbols, identity, path);
}

/* The places where gdb looks. */
static bool debug_find(struct symbols *symbols, const struct elf_file *file)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	int folder = (int)(basename(file->path) - file->path);
	struct identity identity = { 0 };
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &identity.sum);
	char path[PATH_MAX];

	identity.build_id_size = dwelf_elf_gnu_build_id(file->elf, &identity.build_id);
	if (debug_find_by_id(symbols, &identity))
		return true;
	for (size_t i = 0; link && !strchr(link, '/') && i < COUNT_OF(places); i++) {
		snprintf(path, sizeof(path), "%s%.*s%s%s", places[i][0], folder, file->path,
			 places[i][1], link);
		if (strcmp(path, file->path) != 0 && debug_try(symbols, &identity, path))
			return true;
	}
	return false;
}

static int symbol_visit(void *context, const char *name, const GElf_Sym *entry)
{
	struct symbols *symbols = context;
	struct symbol symbol = { name, entry->st_value, entry->st_size,
				 GELF_ST_TYPE(entry->st_info) };

	if (!*name || symbol.type == STT_FILE || symbol.type == STT_TLS)
		return 0;
	return ARRAY_PUSH(symbols->list, symbol) ? 0 : -ENOMEM;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

int symbols_read(struct symbols *symbols, const struct elf_file *file,
		 struct traceprobe_error *error)
{
	int count;

	*symbols = (struct symbols){ 0 };
	count = elf_symbols(file->elf, SHT_SYMTAB, symbol_visit, symbols);
	if (count == 0 && debug_find(symbols, file))
		count = elf_symbols(symbols->debug, SHT_SYMTAB, symbol_visit, symbols);
	symbols->is_stripped = count == 0;
	/* The full table may spell a name with its version, as "open@@GLIBC_2.2.5". */
	if (count < 0 || elf_symbols(file->elf, SHT_DYNSYM, symbol_visit, symbols) < 0)
		return error_no_memory(error);
	if (symbols->list.count)
		qsort(symbols->list.items, symbols->list.count, sizeof(struct symbol),
		      compare_addresses);
	return 0;
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->list.items);
	if (!symbols->debug)
		return;
	elf_end(symbols->debug);
	close(symbols->debug_fd);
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
