/*
 * A probe in the middle of an instruction corrupts the target, and the kernel writes to whatever we
 * call a semaphore. So a note counts only if its site is our nop in executable code, and its
 * semaphore is in writable data. lld leaves notes that fail this for functions that it discards.
 */
#include "sites/notes.h"

#include <stdio.h>

#include "sites/operand.h"
#include "sites/shape.h"
#include "support/table.h"
#include "support/text.h"

#define LONGEST_CATEGORY 1024

static const uint8_t x86_probe[] = { 0x90, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0 };
static const uint8_t arm64_nop[] = { 0x1f, 0x20, 0x03, 0xd5 };

struct __attribute__((packed)) note_head {
	uint64_t address, semaphore, name, file;
	uint32_t line;
	uint8_t kind, flags, prefix_size, value_count;
};

struct __attribute__((packed)) note_value {
	uint64_t key;
	uint8_t type;
};

struct note {
	struct note_head head;
	const struct note_value *values;
	const char *category, *operands;
};

/* Many sites share a file name and keys. */
struct known_text {
	uint64_t address;
	const char *text;
	UT_hash_handle hh;
};

struct reader {
	struct object *object;
	const struct elf_file *file;
	struct traceprobe_error *error;
	struct known_text *texts;
	size_t malformed, later_version, registries;
	char bad_category[80];
};

static uint64_t code_offset(const struct elf_file *file, uint64_t address, size_t x86_size)
{
	bool x86 = file->machine == EM_X86_64;
	size_t size = x86 ? x86_size : sizeof(arm64_nop);
	uint64_t offset = elf_file_offset(file, address, size, PF_X);
	uint8_t code[sizeof(x86_probe)];

	if (offset < sizeof(Elf64_Ehdr) || (!x86 && offset % size) ||
	    !elf_file_read(file, offset, code, size))
		return 0;
	return memcmp(code, x86 ? x86_probe : arm64_nop, size) == 0 ? offset : 0;
}

uint64_t nop_offset(const struct elf_file *file, uint64_t address)
{
	return code_offset(file, address, 1);
}

bool address_is_discarded(const struct elf_file *file, uint64_t address)
{
	return elf_file_offset(file, address, 1, PF_X) < 4096;
}

uint64_t semaphore_offset(const struct elf_file *file, uint64_t address, size_t count)
{
	return address % 2 ? 0 : elf_file_offset(file, address, 2 * count, PF_W);
}

/* NULL if there is no string at the address. */
static const char *text_at(struct reader *reader, uint64_t address)
{
	char text[OBJECT_MAX_TEXT];
	struct known_text *known;

	if (!address)
		return "";
	HASH_FIND(hh, reader->texts, &address, sizeof(address), known);
	if (known)
		return known->text;
	if (!elf_file_string(reader->file, address, text, sizeof(text)))
		return NULL;
	known = object_allocate(reader->object, sizeof(*known));
	if (!known)
		return NULL;
	known->address = address;
	known->text = object_copy_text(reader->object, text, strlen(text));
	HASH_ADD(hh, reader->texts, address, sizeof(address), known);
	return known->text;
}

static bool note_parse(struct note *note, const char *content, size_t size)
{
	const char *end = content + size, *after_category;

	if (size < sizeof(note->head))
		return false;
	memcpy(&note->head, content, sizeof(note->head));
	if (note->head.value_count > TRACEPROBE_MAX_VALUES ||
	    size < sizeof(note->head) + note->head.value_count * sizeof(struct note_value))
		return false;
	note->values = (const struct note_value *)(content + sizeof(note->head));
	note->category = (const char *)(note->values + note->head.value_count);
	after_category = memchr(note->category, '\0', (size_t)(end - note->category));
	if (!after_category)
		return false;
	note->operands = after_category + 1;
	return memchr(note->operands, '\0', (size_t)(end - note->operands)) &&
	       note->head.prefix_size <= strlen(note->category);
}

/* Puts the prefix before each member of the group, but after "disabled-by-default-". */
static bool category_expand(const struct note *note, char *to)
{
	const char *member = note->category + note->head.prefix_size;
	const size_t mark = strlen(FILTER_HIDDEN_PREFIX);
	size_t used = 0;

	for (;; member++) {
		size_t hidden = strncmp(member, FILTER_HIDDEN_PREFIX, mark) ? 0 : mark;
		size_t size = strcspn(member, ",");

		used += (size_t)snprintf(to + used, LONGEST_CATEGORY - used, "%s%.*s%.*s%.*s",
					 used ? "," : "", (int)hidden, member,
					 note->head.prefix_size, note->category,
					 (int)(size - hidden), member + hidden);
		member += size;
		if (used >= LONGEST_CATEGORY || !size)
			return false;
		if (!*member)
			return category_is_valid(text_of(to));
	}
}

static bool values_read(struct reader *reader, const struct note *note, struct site *site)
{
	struct operand_scope scope = { .machine = reader->file->machine };
	const char *operands = note->operands;
	uint8_t types[TRACEPROBE_MAX_VALUES];

	site->values = object_allocate(reader->object, site->value_count * sizeof(*site->values));
	for (size_t i = 0; site->values && i < site->value_count; i++) {
		struct site_value *value = &site->values[i];

		value->key = text_at(reader, note->values[i].key);
		if (!value->key || !operand_parse(&operands, &scope, &value->operand))
			return false;
		value->operand.type = types[i] = note->values[i].type;
	}
	return site->values && (site->kind == TRACEPROBE_KIND_ANCHOR ||
				shape_is_valid(site->kind, site->flags, types, site->value_count));
}

static int site_read(struct reader *reader, const struct note *note)
{
	const struct note_head *head = &note->head;
	bool is_probed =
		head->kind != TRACEPROBE_KIND_ANCHOR && !(head->flags & TRACEPROBE_SITE_BUFFERED);
	bool is_scope =
		head->kind == TRACEPROBE_KIND_SCOPE || head->kind == TRACEPROBE_KIND_SCOPE_END;
	char category[LONGEST_CATEGORY];
	struct site site = {
		.offset =
			code_offset(reader->file, head->address, is_probed ? sizeof(x86_probe) : 1),
		.semaphore = semaphore_offset(reader->file, head->semaphore, 1),
		.line = head->line,
		.key = (uint32_t)head->address,
		.kind = head->kind,
		.flags = head->flags & (TRACEPROBE_SITE_BUFFERED | TRACEPROBE_SITE_DYNAMIC_NAME),
		.value_count = head->value_count,
		.has_long_nop = is_probed && reader->file->machine == EM_X86_64,
	};

	if (!site.offset) {
		reader->malformed += !address_is_discarded(reader->file, head->address);
		return 0;
	}
	if (!category_expand(note, category)) {
		snprintf(reader->bad_category, sizeof(reader->bad_category), "\"%.70s\"",
			 note->category);
		return 0;
	}
	site.category = object_copy_text(reader->object, category, strlen(category));
	site.name = text_at(reader, head->name);
	site.file = text_at(reader, head->file);
	site.pair = site_pair(text_of(category), TEXT(""), is_scope ? head->line + 1 : 0);
	if (!site.category)
		return error_no_memory(reader->error);
	if (!site.name || !site.file || (head->semaphore && !site.semaphore) ||
	    !values_read(reader, note, &site)) {
		reader->malformed++;
		return 0;
	}
	return object_add_site(reader->object, &site, reader->error);
}

static bool pool_read(struct reader *reader, const struct note_head *head)
{
	__auto_type pool = reader->object->pool;

	pool.handover = code_offset(reader->file, head->address, sizeof(x86_probe));
	pool.clock_semaphore = semaphore_offset(reader->file, head->semaphore, 1);
	pool.address = head->name;
	pool.clock_anchor = nop_offset(reader->file, head->file);
	if (!pool.handover || !pool.clock_semaphore || !pool.clock_anchor)
		return false;
	reader->object->pool = pool;
	return true;
}

static bool registry_read(struct reader *reader, const struct note_head *head)
{
	struct gate gate = { nop_offset(reader->file, head->address), GATE_REGISTRY };
	__auto_type registry = reader->object->registry;

	registry.semaphores =
		semaphore_offset(reader->file, head->semaphore, TRACEPROBE_REGISTRY_CAPACITY);
	registry.anchors = nop_offset(reader->file, head->file);
	registry.table_from_code = (int64_t)(head->name - head->file + registry.anchors);
	registry.first_key = (uint32_t)head->file;
	for (uint64_t i = 0; i < TRACEPROBE_REGISTRY_CAPACITY; i++)
		if (!nop_offset(reader->file, head->file + i * TRACEPROBE_REGISTRY_ANCHOR_SIZE))
			return false;
	if (!gate.offset || !registry.semaphores || !ARRAY_PUSH(reader->object->gates, gate))
		return false;
	reader->object->registry = registry;
	return true;
}

static int note_visit(void *context, const char *owner, uint32_t type, const char *content,
		      size_t size)
{
	struct reader *reader = context;
	struct note note;

	if (strcmp(owner, "traceprobe") != 0)
		return 0;
	if (type > TRACEPROBE_ABI_VERSION)
		reader->later_version++;
	else if (!note_parse(&note, content, size))
		reader->malformed++;
	else if (note.head.kind == TRACEPROBE_KIND_POOL)
		reader->malformed +=
			!reader->object->pool.handover && !pool_read(reader, &note.head);
	else if (note.head.kind == TRACEPROBE_KIND_REGISTRY)
		reader->malformed += !reader->registries++ && !registry_read(reader, &note.head);
	else
		return site_read(reader, &note);
	return 0;
}

/* Until the pool is known, a key holds its site's address. */
static void keys_settle(struct object *object)
{
	uint32_t pool = (uint32_t)object->pool.address;

	ARRAY_EACH(site, object->sites)
		site->key = (pool - site->key) & TRACEPROBE_EVENT_KEY_MASK;
	object->registry.first_key = pool - object->registry.first_key;
}

int notes_read(struct object *object, const struct elf_file *file, const struct warnings *warnings,
	       struct traceprobe_error *error)
{
	struct reader reader = { .object = object, .file = file, .error = error };
	int result = elf_file_notes(file, ".note.traceprobe", note_visit, &reader, error);

	HASH_CLEAR(hh, reader.texts);
	if (result < 0)
		return result;
	keys_settle(object);
	if (reader.later_version)
		warnings_add(warnings,
			     "%s has %zu probe notes of a later version, which are left out: "
			     "upgrade traceprobe",
			     object->path, reader.later_version);
	if (reader.malformed)
		warnings_add(warnings,
			     "%s has %zu probe notes that are corrupt or do not match its code, "
			     "which are left out: build it again",
			     object->path, reader.malformed);
	if (*reader.bad_category)
		warnings_add(warnings,
			     "%s has sites in category %s, which are left out: a category is "
			     "letters, digits, _ - and .",
			     object->path, reader.bad_category);
	return 0;
}
