/*
 * The notes are gathered first, because whether a probe begins a span depends on what others there
 * are. As with our own, one counts only if it is at a nop and its semaphore is in writable data.
 */
#include "sites/stock.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "sites/globals.h"
#include "sites/notes.h"
#include "sites/probe_pairs.h"
#include "sites/shape.h"
#include "sites/stock_values.h"
#include "sites/unwind.h"
#include "support/table.h"
#include "support/text.h"

#define NOTE_TYPE 3

struct note {
	uint64_t address, semaphore;
	const char *provider, *name, *operands; /* the provider is NULL for a site of ours */
	size_t key_size;			/* of the provider and the name together */
	bool has_warned;
	UT_hash_handle hh, by_name;
};

struct reader {
	struct object *object;
	const struct elf_file *file;
	struct descriptions *descriptions;
	struct traceprobe_error *error;
	struct note *notes, *names;
	const char *provider; /* of the note that is being paired */
	struct globals globals;
	struct unwind unwind; /* opened if a probe pairs by its frame */
	uint64_t base;	      /* where .stapsdt.base is now, or 0 */
	size_t malformed, long_nops, shared_pages;
};

static struct note *name_find(const struct reader *reader, const char *provider, const char *name)
{
	char key[3 * PROBE_MAX_NAME];
	size_t size = (size_t)(stpcpy(stpcpy(key, provider) + 1, name) - key);
	struct note *found;

	HASH_FIND(by_name, reader->names, key, size, found);
	return found;
}

/* The first note at an address has it: the kernel takes one semaphore for each. */
static int note_add(struct reader *reader, const struct note *parsed)
{
	struct note *note;

	HASH_FIND(hh, reader->notes, &parsed->address, sizeof(parsed->address), note);
	if (note)
		return 0;
	note = malloc(sizeof(*note));
	if (!note)
		return error_no_memory(reader->error);
	*note = *parsed;
	HASH_ADD(hh, reader->notes, address, sizeof(note->address), note);
	if (!HASH_ADDED(note)) {
		free(note);
		return error_no_memory(reader->error);
	}
	if (!note->provider || name_find(reader, note->provider, note->name))
		return 0;
	HASH_ADD_KEYPTR(by_name, reader->names, note->provider, note->key_size, note);
	return note->by_name.tbl ? 0 : error_no_memory(reader->error);
}

/* Each of our notes, of whatever version, begins with its site's address. */
static int our_note_visit(void *context, const char *owner, uint32_t type, const char *content,
			  size_t size)
{
	struct note note = { 0 };

	(void)owner, (void)type;
	if (size < sizeof(note.address))
		return 0;
	memcpy(&note.address, content, sizeof(note.address));
	return note_add(context, &note);
}

static bool note_parse(struct note *note, uint64_t base, const char *content, size_t size)
{
	const char **texts[] = { &note->provider, &note->name, &note->operands };
	uint64_t words[3], moved;
	size_t at = sizeof(words);

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		if (at >= size || !memchr(content + at, '\0', size - at))
			return false;
		*texts[i] = content + at;
		at += strlen(*texts[i]) + 1;
	}
	memcpy(words, content, sizeof(words));
	/* Prelinking moves a file's sections and leaves its notes as they were. */
	moved = base && words[1] ? base - words[1] : 0;
	note->address = words[0] + moved;
	note->semaphore = words[2] ? words[2] + moved : 0;
	note->key_size = (size_t)(note->operands - note->provider) - 1;
	return *note->name && strlen(note->name) < PROBE_MAX_NAME &&
	       strlen(note->provider) < PROBE_MAX_NAME;
}

static int note_visit(void *context, const char *owner, uint32_t type, const char *content,
		      size_t size)
{
	struct reader *reader = context;
	struct note note = { 0 };

	if (strcmp(owner, "stapsdt") != 0 || type != NOTE_TYPE)
		return 0;
	if (note_parse(&note, reader->base, content, size))
		return note_add(reader, &note);
	reader->malformed++;
	return 0;
}

static bool probe_exists(void *context, const char *name)
{
	const struct reader *reader = context;

	return name_find(reader, reader->provider, name);
}

/* What a description leaves unsaid of one half of a pair is as it says of the other. */
static int probe_describe(struct reader *reader, const struct note *note,
			  struct described_probe *probe, struct traceprobe_text *name)
{
	struct described_probe partner = { 0 };
	struct probe_pair pair;
	int result = descriptions_find(reader->descriptions, note->provider, note->name,
				       operands_count(note->operands), probe, reader->error);

	reader->provider = note->provider;
	*name = text_of(probe->name ? probe->name : note->name);
	if (result < 0 || !probe_pair_find(note->name, probe_exists, reader, &pair))
		return result;
	result = descriptions_find(reader->descriptions, note->provider, pair.partner, 0, &partner,
				   reader->error);
	if (probe->kind ? probe->kind != pair.kind : partner.kind > TRACEPROBE_KIND_SCOPE_END)
		return result;
	probe->kind = pair.kind;
	probe->is_recursive |= pair.is_recursive;
	if (!probe->category) {
		probe->category = partner.category;
		probe->is_by_name = partner.is_by_name;
	}
	if (!probe->name && partner.name)
		*name = text_of(partner.name);
	else if (!probe->name)
		*name = pair.stem_size ? (struct traceprobe_text){ note->name, pair.stem_size }
				       : text_of(note->provider);
	return result;
}

static bool warning_make(struct reader *reader, const struct note *note, struct site *site,
			 struct traceprobe_text operand)
{
	struct note *first = name_find(reader, note->provider, note->name);
	char text[OBJECT_MAX_TEXT];

	if (!operand.size || first->has_warned)
		return true;
	first->has_warned = true;
	snprintf(text, sizeof(text),
		 "probe %s:%s in %s has an operand that cannot be read (%.*s), so that argument is "
		 "\"<unreadable>\"%s",
		 note->provider, note->name, reader->object->path, (int)MIN(operand.size, 80),
		 operand.data,
		 reader->globals.symbols.is_stripped
			 ? "; if it names a variable, install the file's debug symbols"
			 : "");
	site->warning = object_copy_text(reader->object, text, strlen(text));
	return site->warning;
}

static bool site_is_valid(const struct site *site)
{
	uint8_t types[RECORD_MAX_VALUES] = { 0 };

	for (size_t i = 0; i < site->value_count; i++)
		types[i] = site->values[i].operand.type;
	return shape_is_valid(site->kind, site->flags, types, site->value_count);
}

/*
 * An address that is the same all through one call of the probe's function. It is just below the
 * stack pointer at the entry, so that spans of --function nest around it and inside it.
 */
static struct operand frame_find(struct reader *reader, uint64_t address)
{
	uint16_t machine = reader->file->machine;
	struct cfa cfa;

	if (!reader->unwind.file)
		unwind_open(&reader->unwind, reader->file);
	if (!unwind_cfa(&reader->unwind, address, &cfa) || cfa.base == CFA_COMPUTED)
		return operand_of_register(machine, operand_stack_pointer(machine), 1);
	return operand_of_register(machine, cfa.base, (int64_t)((uint64_t)cfa.offset - 9));
}

static int site_add(struct reader *reader, const struct note *note, struct site *site)
{
	struct operand_scope scope = { reader->file->machine, note->address, globals_resolve,
				       &reader->globals };
	struct traceprobe_text name, unreadable = { 0 };
	struct described_probe probe = { 0 };
	struct object *object = reader->object;
	struct operand frame;
	int result = probe_describe(reader, note, &probe, &name);

	if (result < 0)
		return result;
	probe.category = probe.category ? probe.category : note->provider;
	site->category = object_copy_text(object, probe.category, strlen(probe.category));
	site->name = object_copy_text(object, name.data, name.size);
	site->access = probe.is_by_name ? FILTER_BY_NAME : FILTER_BY_PROVIDER;
	site->kind = probe.kind ? probe.kind : TRACEPROBE_KIND_INSTANT;
	site->pair = site_pair(text_of(note->provider), name, 0);
	if (probe.is_by_frame && site->kind <= TRACEPROBE_KIND_SCOPE_END) {
		site->flags = RECORD_SITE_FRAME;
		frame = frame_find(reader, note->address);
	} else if (site->kind == TRACEPROBE_KIND_SCOPE && !probe.is_recursive) {
		site->flags = RECORD_SITE_EXCLUSIVE;
	}
	if (!site->category || !site->name ||
	    !stock_values_read(object, site, &scope, note->operands, &probe,
			       site->flags & RECORD_SITE_FRAME ? &frame : NULL, &unreadable) ||
	    !warning_make(reader, note, site, unreadable))
		return error_no_memory(reader->error);
	/* This version of the probe may lack the operand that is described as its id or value. */
	if (!site_is_valid(site))
		site->kind = TRACEPROBE_KIND_INSTANT;
	return object_add_site(object, site, reader->error);
}

/* The kernel raises a semaphore in the first writable mapping of its page, and lld may make two. */
static bool is_mapped_twice(const struct elf_file *file, uint64_t offset)
{
	uint64_t page = offset & -(uint64_t)getpagesize();

	ARRAY_EACH(segment, file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    segment->p_offset + segment->p_filesz > page &&
		    segment->p_offset + segment->p_filesz <= offset)
			return true;
	return false;
}

/* Some kernels make a probe on it quicker by writing a call there, which overwrites the red zone.
 */
static bool is_five_byte_nop(const struct elf_file *file, uint64_t address)
{
	static const uint8_t nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	uint64_t offset = elf_file_offset(file, address, sizeof(nop), PF_X);
	uint8_t code[sizeof(nop)];

	return file->machine == EM_X86_64 && offset &&
	       elf_file_read(file, offset, code, sizeof(code)) && !memcmp(code, nop, sizeof(nop));
}

static int note_take(struct reader *reader, const struct note *note)
{
	struct site site = {
		.file = "",
		.offset = nop_offset(reader->file, note->address),
		.semaphore =
			note->semaphore ? semaphore_offset(reader->file, note->semaphore, 1) : 0,
	};

	if (site.semaphore && is_mapped_twice(reader->file, site.semaphore) &&
	    !reader->shared_pages++)
		site.warning =
			"a file's stock probes may never fire if it is loaded while recording, as their semaphores share a page with other data: attach with -p afterwards, or link it with -z separate-loadable-segments";
	if (site.offset && !note->semaphore == !site.semaphore && !strchr(note->provider, ',') &&
	    category_is_valid(text_of(note->provider)))
		return site_add(reader, note, &site);
	if (is_five_byte_nop(reader->file, note->address))
		reader->long_nops++;
	else
		reader->malformed +=
			site.offset || !address_is_discarded(reader->file, note->address);
	return 0;
}

static void reader_free(struct reader *reader)
{
	struct note *note = reader->notes;

	HASH_CLEAR(by_name, reader->names);
	HASH_CLEAR(hh, reader->notes);
	while (note) {
		struct note *next = note->hh.next;

		free(note);
		note = next;
	}
	symbols_free(&reader->globals.symbols);
	unwind_close(&reader->unwind);
}

int stock_read(struct object *object, const struct elf_file *file,
	       struct descriptions *descriptions, const struct warnings *warnings,
	       struct traceprobe_error *error)
{
	struct reader reader = { object, file, descriptions, error, .globals.file = file };
	GElf_Shdr base;
	int result = elf_file_notes(file, ".note.traceprobe", our_note_visit, &reader, error);

	reader.base = elf_file_section(file, ".stapsdt.base", &base) ? base.sh_addr : 0;
	if (result == 0)
		result = elf_file_notes(file, ".note.stapsdt", note_visit, &reader, error);
	for (const struct note *note = reader.notes; result == 0 && note; note = note->hh.next)
		if (note->provider)
			result = note_take(&reader, note);
	reader_free(&reader);
	if (result == 0 && reader.long_nops)
		warnings_add(
			warnings,
			"%s has %zu stock probes on a 5-byte nop, which are left out, as some "
			"kernels patch it in a way that corrupts the stack's red zone: build it "
			"with a 1-byte nop there, as sys/sdt.h does",
			object->path, reader.long_nops);
	if (result == 0 && reader.malformed)
		warnings_add(
			warnings,
			"%s has %zu stock probes that are corrupt or do not match its code, which "
			"are left out: build or install it again",
			object->path, reader.malformed);
	return result;
}
