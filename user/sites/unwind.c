#include "sites/unwind.h"

#include <dwarf.h>
#include <string.h>

#include "sites/operand.h"
#include "support/cleanup.h"

/* libdw does not tell where a function's entry begins and ends, so we search .eh_frame_hdr. */
struct index_head {
	uint8_t version, pointer_encoding, count_encoding, table_encoding;
	int32_t pointer;
	uint32_t count;
};

struct index_row {
	int32_t start, entry; /* from the index */
};

struct entry_head {
	uint32_t size, common;
	int32_t start; /* from this field */
	uint32_t code_size;
};

void unwind_open(struct unwind *unwind, const struct elf_file *file)
{
	struct index_head head;

	*unwind = (struct unwind){ file, .frames = dwarf_getcfi_elf(file->elf) };
	ARRAY_EACH(segment, file->segments) {
		if (segment->p_type != PT_GNU_EH_FRAME ||
		    !elf_file_read(file, segment->p_offset, &head, sizeof(head)) ||
		    head.version != 1 || (head.pointer_encoding & 7) != DW_EH_PE_udata4 ||
		    head.count_encoding != DW_EH_PE_udata4 ||
		    head.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
			continue;
		unwind->index_address = segment->p_vaddr;
		unwind->index_offset = segment->p_offset + sizeof(head);
		unwind->index_count = head.count;
	}
}

void unwind_close(struct unwind *unwind)
{
	if (unwind->frames)
		dwarf_cfi_end(unwind->frames);
}

struct range unwind_range(const struct unwind *unwind, uint64_t address)
{
	uint64_t low = 0, high = unwind->index_count, at = 0, offset;
	struct range range = { 0 };
	struct entry_head entry;

	while (low < high) {
		uint64_t middle = (low + high) / 2;
		struct index_row row;

		if (!elf_file_read(unwind->file, unwind->index_offset + middle * sizeof(row), &row,
				   sizeof(row)))
			return (struct range){ 0 };
		if (unwind->index_address + (uint64_t)row.start > address) {
			high = middle;
			continue;
		}
		low = middle + 1;
		range.start = unwind->index_address + (uint64_t)row.start;
		at = unwind->index_address + (uint64_t)row.entry;
	}
	offset = at ? elf_file_offset(unwind->file, at, sizeof(entry), 0) : 0;
	/* That the entry gives the same start shows that it has the encoding that we assume. */
	if (offset && elf_file_read(unwind->file, offset, &entry, sizeof(entry)) &&
	    at + offsetof(struct entry_head, start) + (uint64_t)entry.start == range.start)
		range.size = entry.code_size;
	return range_has(range, address) ? range : (struct range){ 0 };
}

bool unwind_cfa(const struct unwind *unwind, uint64_t address, struct cfa *cfa)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t size;

	if (!unwind->frames || dwarf_cfi_addrframe(unwind->frames, address, &frame) != 0 ||
	    dwarf_frame_cfa(frame, &rule, &size) != 0 || !size)
		return false;
	*cfa = (struct cfa){ size == 1 && rule->atom == DW_OP_bregx ? rule->number : CFA_COMPUTED,
			     (int64_t)rule->number2 };
	return true;
}

bool unwind_has_frame(const struct unwind *unwind, uint64_t address)
{
	uint16_t machine = unwind->file->machine;
	struct cfa cfa;

	return unwind_cfa(unwind, address, &cfa) && (cfa.base != operand_stack_pointer(machine) ||
						     cfa.offset != (machine == EM_X86_64 ? 8 : 0));
}
