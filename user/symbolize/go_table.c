#include "symbolize/go_table.h"

#include <string.h>

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* A function's flags, and where they are in its entry. */
#define FLAG_TOP_FRAME 1
#define FLAG_SWITCHES_STACKS 2
#define FLAGS_GO_1_18 37
#define FLAGS_GO_1_20 41

/* Offsets are from this header. */
struct go_header {
	uint32_t magic;
	uint16_t zero;
	uint8_t pc_unit, pointer_size;
	uint64_t function_count, file_count, text;
	uint64_t names, units, files, pc_values, functions;
};

/* The sorted index has one more of these than there are functions, for the last one's end. */
struct go_index_row {
	uint32_t start; /* from the text */
	uint32_t entry; /* from the index */
};

struct go_entry {
	uint32_t start, name, argument_size, defer_return;
	uint32_t frame_sizes; /* in `pc_values` */
};

struct go_table go_table_parse(const void *bytes, size_t size, uint64_t text)
{
	struct go_header header;

	if (size < sizeof(header))
		return (struct go_table){ 0 };
	memcpy(&header, bytes, sizeof(header));
	if ((header.magic != MAGIC_GO_1_18 && header.magic != MAGIC_GO_1_20) || header.zero ||
	    header.pointer_size != 8 || header.names >= size || header.pc_values >= size ||
	    header.functions >= size || !header.function_count ||
	    header.function_count >= (size - header.functions) / sizeof(struct go_index_row))
		return (struct go_table){ 0 };
	return (struct go_table){ bytes,
				  size,
				  header.function_count,
				  header.text ?: text,
				  header.names,
				  header.pc_values,
				  header.functions,
				  header.pc_unit,
				  header.magic == MAGIC_GO_1_18 ? FLAGS_GO_1_18 : FLAGS_GO_1_20 };
}

/* In a position-independent program the table may have no section of its own. */
struct go_table go_table_find(const struct elf_file *file)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };
	struct go_table table = { 0 };
	GElf_Shdr text, section;

	if (!elf_file_section(file, ".go.buildinfo", &section) ||
	    !elf_file_section(file, ".text", &text))
		return table;
	for (size_t i = 0; i < COUNT_OF(sections) && !table.bytes; i++) {
		Elf_Data *data =
			elf_file_section(file, sections[i], &section) &&
					section.sh_size <= ELF_MAX_SECTION_SIZE
				? elf_getdata_rawchunk(file->elf, (int64_t)section.sh_offset,
						       section.sh_size, ELF_T_BYTE)
				: NULL;

		for (size_t at = 0; data && at < data->d_size && !table.bytes; at += 8)
			table = go_table_parse((const char *)data->d_buf + at, data->d_size - at,
					       text.sh_addr);
	}
	return table;
}

static struct go_index_row index_row(const struct go_table *table, uint64_t index)
{
	struct go_index_row row;

	memcpy(&row, table->bytes + table->functions + index * sizeof(row), sizeof(row));
	return row;
}

/* 0 at the table's end. */
static uint32_t varint_read(const struct go_table *table, uint64_t *at)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32 && *at < table->size; shift += 7) {
		uint8_t byte = table->bytes[(*at)++];

		value |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	return 0;
}

/* Each pair of varints is a zigzag change of the size, and for how much code it then holds. */
static int32_t frame_size_at(const struct go_table *table, const struct go_entry *entry,
			     uint64_t offset)
{
	uint64_t at = table->pc_values + entry->frame_sizes, end = entry->start;
	uint32_t size = -1;

	while (entry->frame_sizes && end <= offset) {
		uint32_t change = varint_read(table, &at);
		uint64_t length = (uint64_t)varint_read(table, &at) * table->pc_unit;

		if (!change || !length)
			return GO_FRAME_UNKNOWN;
		size += change >> 1 ^ -(change & 1);
		end += length;
	}
	return size > INT32_MAX ? GO_FRAME_UNKNOWN : (int32_t)size;
}

struct go_function go_function_at(const struct go_table *table, uint64_t address)
{
	uint64_t offset = address - table->text, low = 0, high = table->function_count, at;
	struct go_function function;
	struct go_entry entry;
	uint8_t flags;

	if (!table->bytes || offset < index_row(table, 0).start ||
	    offset >= index_row(table, high).start)
		return (struct go_function){ 0 };
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(index_row(table, middle).start <= offset ? &low : &high) = middle;
	}
	at = table->functions + index_row(table, low).entry;
	if (at + table->flags_offset >= table->size)
		return (struct go_function){ 0 };
	memcpy(&entry, table->bytes + at, sizeof(entry));
	flags = table->bytes[at + table->flags_offset];
	at = table->names + entry.name;
	if (at >= table->size || !memchr(table->bytes + at, '\0', table->size - at))
		return (struct go_function){ 0 };
	function = (struct go_function){ (const char *)table->bytes + at, GO_FRAME_UNKNOWN };
	if (flags & FLAG_TOP_FRAME && strcmp(function.name, "runtime.sigtramp") != 0)
		function.frame_size = GO_FRAME_OUTERMOST;
	else if (!(flags & (FLAG_TOP_FRAME | FLAG_SWITCHES_STACKS)))
		function.frame_size = frame_size_at(table, &entry, offset);
	return function;
}
