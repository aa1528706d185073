#include "sites/elf_file.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static int corrupt(const struct elf_file *file, const char *part, struct traceprobe_error *error)
{
	return error_system(
		error, EBADMSG,
		"%s is truncated or corrupt (its %s cannot be read): build or copy it again",
		file->path, part);
}

static bool within_file(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size && size <= file->size - offset;
}

static int read_header(struct elf_file *file, GElf_Ehdr *header, struct traceprobe_error *error)
{
	char magic[SELFMAG];
	GElf_Shdr names;
	size_t index;

	if (!elf_file_read(file, 0, magic, SELFMAG) || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return error_system(error, ENOEXEC,
				    "%s is not an ELF file: name an executable or a shared library",
				    file->path);
	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, header))
		return corrupt(file, "header", error);
	/* Its libraries have no message of their own, as one line is enough for a process. */
	if (header->e_ident[EI_CLASS] == ELFCLASS32)
		return error_system(
			error, strstr(basename(file->path), ".so") ? ENOEXEC : ENOTSUP,
			"%s is 32-bit code, whose probes and functions cannot be traced: "
			"build it for x86-64 or arm64",
			file->path);
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
		return error_system(
			error, ENOEXEC,
			"%s is not for x86-64 or arm64, the machines that can be traced",
			file->path);
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return error_system(error, ENOEXEC,
				    "%s is not linked: name the executable or library made from it",
				    file->path);
	file->machine = header->e_machine;
	/* libelf takes a table that lies past the end for an empty one. */
	if (!within_file(file, header->e_shoff, (uint64_t)header->e_shnum * sizeof(Elf64_Shdr)))
		return corrupt(file, "section table", error);
	/* No linker compresses these, and libelf would inflate them to any size. */
	if (elf_getshdrstrndx(file->elf, &index) == 0 &&
	    gelf_getshdr(elf_getscn(file->elf, index), &names) && names.sh_flags & SHF_COMPRESSED)
		return corrupt(file, "section names", error);
	return 0;
}

static int read_segments(struct elf_file *file, const GElf_Ehdr *header,
			 struct traceprobe_error *error)
{
	if (!header->e_phnum || header->e_phnum > ELF_MAX_SEGMENTS)
		return corrupt(file, "segment table", error);
	for (int i = 0; i < header->e_phnum; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, i, &segment) ||
		    (segment.p_type == PT_LOAD && segment.p_filesz &&
		     !within_file(file, segment.p_offset, segment.p_filesz)))
			return corrupt(file, "segments", error);
		if (!ARRAY_PUSH(file->segments, segment))
			return error_no_memory(error);
	}
	return 0;
}

int elf_file_open(struct elf_file *file, int fd, const char *path, struct traceprobe_error *error)
{
	GElf_Ehdr header = { 0 };
	struct stat status;
	int result;

	*file = (struct elf_file){ .fd = fd, .path = path };
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return error_system(
			error, ENOEXEC,
			"%s is not a regular file: name an executable or a shared library", path);
	file->size = (uint64_t)status.st_size;
	result = read_header(file, &header, error);
	if (result == 0)
		result = read_segments(file, &header, error);
	if (result < 0)
		elf_file_close(file);
	return result;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	free(file->segments.items);
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint64_t address, uint64_t size,
				  GElf_Word flags)
{
	ARRAY_EACH(segment, file->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    address >= segment->p_vaddr && size <= segment->p_filesz &&
		    address - segment->p_vaddr <= segment->p_filesz - size)
			return segment;
	return NULL;
}

uint64_t elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t size,
			 GElf_Word flags)
{
	const GElf_Phdr *segment = elf_file_segment(file, address, size, flags);

	return segment ? address - segment->p_vaddr + segment->p_offset : 0;
}

bool elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size)
{
	return within_file(file, offset, size) &&
	       pread(file->fd, to, size, (off_t)offset) == (ssize_t)size;
}

static bool read_text(const struct elf_file *file, uint64_t offset, uint64_t available, char *to,
		      size_t size)
{
	size = MIN(size - 1, available);
	to[size] = '\0';
	return elf_file_read(file, offset, to, size);
}

bool elf_file_string(const struct elf_file *file, uint64_t address, char *to, size_t size)
{
	const GElf_Phdr *segment = elf_file_segment(file, address, 1, 0);
	uint64_t into = segment ? address - segment->p_vaddr : 0;

	return segment &&
	       read_text(file, segment->p_offset + into, segment->p_filesz - into, to, size);
}

bool elf_file_interpreter(const struct elf_file *file, char *to, size_t size)
{
	ARRAY_EACH(segment, file->segments)
		if (segment->p_type == PT_INTERP)
			return read_text(file, segment->p_offset, segment->p_filesz, to, size);
	return false;
}

bool elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) < 0)
		return false;
	for (Elf_Scn *scn = NULL;
	     (scn = elf_nextscn(file->elf, scn)) && gelf_getshdr(scn, header);) {
		const char *found = elf_strptr(file->elf, names, header->sh_name);

		if (found && !strcmp(found, name))
			return true;
	}
	return false;
}

static int visit_notes(const struct elf_file *file, Elf_Data *data, elf_note_fn *visit,
		       void *context, struct traceprobe_error *error)
{
	size_t owner, content;
	GElf_Nhdr note;

	for (size_t at = 0; at < data->d_size;) {
		const char *bytes = data->d_buf;
		int result = 0;

		at = gelf_getnote(data, at, &note, &owner, &content);
		if (!at)
			return corrupt(file, "probe notes", error);
		if (note.n_namesz && !bytes[owner + note.n_namesz - 1])
			result = visit(context, bytes + owner, note.n_type, bytes + content,
				       note.n_descsz);
		if (result < 0)
			return result;
	}
	return 0;
}

int elf_file_notes(const struct elf_file *file, const char *section, elf_note_fn *visit,
		   void *context, struct traceprobe_error *error)
{
	uint64_t total = 0;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) < 0)
		return corrupt(file, "section table", error);
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
		GElf_Shdr header;
		const char *name;
		Elf_Data *data;
		int result;

		if (!gelf_getshdr(scn, &header))
			return corrupt(file, "section table", error);
		if (header.sh_type != SHT_NOTE)
			continue;
		name = elf_strptr(file->elf, names, header.sh_name);
		if (!name)
			return corrupt(file, "section names", error);
		if (strcmp(name, section) != 0)
			continue;
		total += MIN(header.sh_size, ELF_MAX_SECTION_SIZE + 1);
		if (total > ELF_MAX_SECTION_SIZE)
			return error_system(
				error, EFBIG,
				"%s has over %u MiB of probe notes: build it with fewer sites",
				file->path, ELF_MAX_SECTION_SIZE >> 20);
		/* Sections can overlap, and each is read into memory of its own. */
		data = total > file->size ? NULL : elf_getdata(scn, NULL);
		if (!data)
			return corrupt(file, "probe notes", error);
		result = visit_notes(file, data, visit, context, error);
		if (result < 0)
			return result;
	}
	return 0;
}

static Elf_Data *symbol_table(Elf *elf, GElf_Word table, GElf_Shdr *header)
{
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		GElf_Shdr names;

		if (!gelf_getshdr(scn, header) || header->sh_type != table)
			continue;
		if (header->sh_size > ELF_MAX_SECTION_SIZE ||
		    !gelf_getshdr(elf_getscn(elf, header->sh_link), &names) ||
		    names.sh_size > ELF_MAX_SECTION_SIZE || names.sh_flags & SHF_COMPRESSED)
			return NULL;
		return elf_getdata(scn, NULL);
	}
	return NULL;
}

int elf_symbols(Elf *elf, GElf_Word table, elf_symbol_fn *visit, void *context)
{
	GElf_Shdr header;
	Elf_Data *data = symbol_table(elf, table, &header);
	GElf_Sym symbol;
	int count = 0;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = symbol.st_shndx == SHN_UNDEF
					   ? NULL
					   : elf_strptr(elf, header.sh_link, symbol.st_name);
		int result = name ? visit(context, name, &symbol) : 0;

		if (result < 0)
			return result;
		count += name != NULL;
	}
	return count;
}
