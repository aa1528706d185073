/*
 * One pass over the loaded bytes, which decodes nothing: whatever looks like a reference is one.
 * Relocations and the dynamic symbols are loaded too, and hold addresses as aligned words.
 */
#include "sites/references.h"

#include <string.h>
#include <sys/param.h>

#include "support/cleanup.h"

#define BLOCK_SIZE (256U << 10)
#define LOOKAHEAD 8

struct search {
	struct references *references;
	bool is_fixed;	    /* not position-independent, so code may hold addresses as they are */
	uint64_t pages[32]; /* arm64: 1 + what adrp last put in each register, or 0 */
};

static void reference_add(const struct search *search, uint64_t address)
{
	const struct references *references = search->references;
	uint64_t index = address - references->code->p_vaddr;

	if (index < references->code->p_filesz && references->counts[index] < UINT8_MAX)
		references->counts[index]++;
}

static void x86_search(const struct search *search, const uint8_t *code, uint64_t address)
{
	size_t opcode_size = code[0] == 0xe8 || code[0] == 0xe9; /* call, jmp */
	int32_t distance;

	if ((code[0] == 0x0f && (code[1] & 0xf0) == 0x80) || /* jcc */
	    (code[0] == 0x8d && (code[1] & 0xc7) == 0x05))   /* lea from %rip */
		opcode_size = 2;
	memcpy(&distance, code + opcode_size, sizeof(distance));
	if (opcode_size)
		reference_add(search, address + opcode_size + 4 + (uint64_t)distance);
	if (code[0] == 0xeb) /* short jmp */
		reference_add(search, address + 2 + (uint64_t)(int8_t)code[1]);
	if (!opcode_size && search->is_fixed)
		reference_add(search, (uint32_t)distance);
}

static uint64_t signed_bits(uint32_t word, int low_bit, int bits)
{
	return (uint64_t)((int64_t)((uint64_t)word << (64 - low_bit - bits)) >> (64 - bits));
}

static void arm64_search(struct search *search, const uint8_t *code, uint64_t address)
{
	uint64_t distance;
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	distance = signed_bits(word, 5, 19) << 2 | (word >> 29 & 3);
	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		reference_add(search, address + 4 * signed_bits(word, 0, 26));
	else if ((word & 0x9f000000) == 0x10000000) /* adr */
		reference_add(search, address + distance);
	else if ((word & 0x9f000000) == 0x90000000) /* adrp */
		search->pages[word & 31] = 1 + (address & ~UINT64_C(4095)) + (distance << 12);
	else if ((word & 0xffc00000) == 0x91000000 && search->pages[word >> 5 & 31]) /* add */
		reference_add(search, search->pages[word >> 5 & 31] - 1 + (word >> 10 & 4095));
}

static void block_search(struct search *search, const uint8_t *block, size_t size, uint64_t address,
			 bool is_code)
{
	bool x86 = search->references->file->machine == EM_X86_64;
	uint64_t word;

	for (size_t at = -address % sizeof(word); at < size; at += sizeof(word)) {
		memcpy(&word, block + at, sizeof(word));
		reference_add(search, word);
	}
	for (size_t at = 0; is_code && x86 && at < size; at++)
		x86_search(search, block + at, address + at);
	for (size_t at = -address % 4; is_code && !x86 && at < size; at += 4)
		arm64_search(search, block + at, address + at);
}

static bool file_search(struct references *references)
{
	const struct elf_file *file = references->file;
	AUTO_FREE uint8_t *block = calloc(1, BLOCK_SIZE + LOOKAHEAD);
	struct search search = { references,
				 .is_fixed = elf64_getehdr(file->elf)->e_type == ET_EXEC };
	uint64_t total = 0;

	ARRAY_EACH(segment, file->segments)
		for (uint64_t at = 0; segment->p_type == PT_LOAD && at < segment->p_filesz;
		     at += BLOCK_SIZE) {
			uint64_t rest = segment->p_filesz - at;

			total += MIN(rest, BLOCK_SIZE);
			if (!block || total > 2 * file->size ||
			    !elf_file_read(file, segment->p_offset + at, block,
					   MIN(rest, BLOCK_SIZE + LOOKAHEAD)))
				return false;
			block_search(&search, block, MIN(rest, BLOCK_SIZE), segment->p_vaddr + at,
				     segment->p_flags & PF_X);
		}
	return true;
}

unsigned references_count(struct references *references, uint64_t address)
{
	const GElf_Phdr *code = elf_file_segment(references->file, address, 1, PF_X);

	if (code && !references->code) {
		references->code = code;
		references->counts = calloc(1, code->p_filesz);
		if (references->counts && !file_search(references))
			free(TAKE(references->counts, NULL));
	}
	return code && code == references->code && references->counts
		       ? references->counts[address - code->p_vaddr]
		       : UINT8_MAX;
}

void references_free(struct references *references)
{
	free(references->counts);
}
