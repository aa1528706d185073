/* An untrusted ELF file. It is read and never mapped, so that truncating it cannot kill us. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "support/array.h"
#include "support/error.h"

/* The largest section of notes or symbols that is read. The file itself may have any size. */
#define ELF_MAX_SECTION_SIZE (512U << 20)
#define ELF_MAX_SEGMENTS 256

struct elf_file {
	Elf *elf;
	int fd;
	const char *path;
	uint64_t size;
	GElf_Half machine; /* EM_X86_64 or EM_AARCH64 */
	ARRAY(GElf_Phdr) segments;
};

/* Fails with ENOTSUP for a 32-bit program, and ENOEXEC for whatever else is not ours to read. */
int elf_file_open(struct elf_file *file, int fd, const char *path, struct traceprobe_error *error);
void elf_file_close(struct elf_file *file);

/* The loaded segment that has `size` bytes of the file at `address`, and all the PF_* `flags`. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint64_t address, uint64_t size,
				  GElf_Word flags);

/* The file offset of those bytes, or 0. */
uint64_t elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t size,
			 GElf_Word flags);

bool elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size);

/* Copies the string at `address`, cut to fit. False if there is none. */
bool elf_file_string(const struct elf_file *file, uint64_t address, char *to, size_t size);
bool elf_file_interpreter(const struct elf_file *file, char *to, size_t size);

/* The header of the first section of that name. False if there is none. */
bool elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* A note's owner is NUL-terminated. A visitor's negative result ends the walk, and is returned. */
typedef int elf_note_fn(void *context, const char *owner, uint32_t type, const char *content,
			size_t size);
int elf_file_notes(const struct elf_file *file, const char *section, elf_note_fn *visit,
		   void *context, struct traceprobe_error *error);

/* Visits the defined symbols of the SHT_SYMTAB or SHT_DYNSYM table. Returns how many there were. */
typedef int elf_symbol_fn(void *context, const char *name, const GElf_Sym *symbol);
int elf_symbols(Elf *elf, GElf_Word table, elf_symbol_fn *visit, void *context);
