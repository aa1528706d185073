/*
 * A probe in the middle of an instruction corrupts the target, and the kernel writes to whatever we
 * call a semaphore. So a note counts only if its site is our nop in executable code, and its
 * semaphore is in writable data. lld leaves notes that fail this for functions that it discards.
 */
#include "sites/notes.h"

#include <stdio.h>
#include <sys/param.h>

#include "sites/operand.h"
#include "sites/shape.h"
#include "support/table.h"
#include "support/text.h"

#define LONGEST_CATEGORY 1024
/* A trace has each site's texts in full, so together they are bounded by the file's size. */
#define MOST_TEXT(file_size) ((64U << 20) + 8 * (file_size))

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

/* Sites share texts and the tails of texts, so those point into blocks that are each read once. */
struct text_block {
	uint64_t offset;
	UT_hash_handle hh;
	char bytes[]; /* OBJECT_MAX_TEXT of them, and the rest of the text that they end in */
};

struct reader {
	struct object *object;
	const struct elf_file *file;
	struct traceprobe_error *error;
	struct text_block *blocks;
	uint64_t text_size;
	size_t malformed, later_version, registries, bad_categories, too_long;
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

static struct text_block *block_read(struct reader *reader, uint64_t offset)
{
	char bytes[2 * OBJECT_MAX_TEXT] = { 0 };
	struct text_block *block;
	size_t size;

	if (!elf_file_read(reader->file, offset, bytes,
			   MIN(sizeof(bytes) - 1, reader->file->size - offset)))
		return NULL;
	size = OBJECT_MAX_TEXT + strlen(bytes + OBJECT_MAX_TEXT - 1);
	block = object_allocate(reader->object, sizeof(*block) + size);
	if (!block)
		return NULL;
	block->offset = offset;
	memcpy(block->bytes, bytes, size);
	HASH_ADD(hh, reader->blocks, offset, sizeof(offset), block);
	return block;
}

/* NULL if there is no string at the address. */
static const char *text_at(struct reader *reader, uint64_t address)
{
	uint64_t offset = elf_file_offset(reader->file, address, 1, 0);
	uint64_t start = offset - offset % OBJECT_MAX_TEXT;
	struct text_block *block;

	if (!address || !offset)
		return address ? NULL : "";
	HASH_FIND(hh, reader->blocks, &start, sizeof(start), block);
	if (!block && !(block = block_read(reader, start)))
		return NULL;
	reader->text_size += strlen(block->bytes + (offset - start));
	return block->bytes + (offset - start);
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
	/* A scope's id is an address in its frame, and not what is there. */
	if (site->values && site->value_count && site->flags & TRACEPROBE_SITE_SCOPE_ID &&
	    site->values[0].operand.mode == OPERAND_MEMORY) {
		if (site->values[0].operand.index != OPERAND_NO_REGISTER)
			return false;
		site->values[0].operand.mode = OPERAND_REGISTER;
		site->values[0].operand.shift = 0;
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
		.flags = head->flags & (TRACEPROBE_SITE_BUFFERED | TRACEPROBE_SITE_DYNAMIC_NAME |
					TRACEPROBE_SITE_SCOPE_ID | TRACEPROBE_SITE_ASYNC),
		.value_count = head->value_count,
		.has_long_nop = is_probed && reader->file->machine == EM_X86_64,
	};

	if (!site.offset) {
		reader->malformed += !address_is_discarded(reader->file, head->address);
		return 0;
	}
	if (!category_expand(note, category)) {
		reader->bad_categories++;
		return 0;
	}
	if (reader->text_size > MOST_TEXT(reader->file->size)) {
		reader->too_long++;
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

static bool no_clock_read(struct reader *reader, const struct note_head *head)
{
	uint64_t anchor = nop_offset(reader->file, head->address);
	uint64_t semaphore = semaphore_offset(reader->file, head->semaphore, 1);

	if (!anchor || !semaphore)
		return false;
	reader->object->pool.no_clock_anchor = anchor;
	reader->object->pool.no_clock_semaphore = semaphore;
	return true;
}

static bool declared_read(struct reader *reader, const struct note_head *head)
{
	uint64_t offset = elf_file_offset(reader->file, head->name, head->line, 0);
	char *at, *end;

	reader->text_size += head->line;
	if (!offset || reader->text_size > MOST_TEXT(reader->file->size))
		return false;
	/* With three NULs after it, a table that is cut short still ends in a whole row. */
	at = object_allocate(reader->object, (size_t)head->line + 3);
	if (!at || !elf_file_read(reader->file, offset, at, head->line))
		return false;
	for (end = at + head->line; at < end;) {
		struct declared_category declared = { .name = at };

		declared.description = at += strlen(at) + 1;
		declared.tags = at += strlen(at) + 1;
		at += strlen(at) + 1;
		if (!category_is_valid(text_of(declared.name)))
			reader->bad_categories++;
		else if (reader->object->declared.count == TRACEPROBE_REGISTRY_CAPACITY * 8UL ||
			 !ARRAY_PUSH(reader->object->declared, declared))
			return false;
	}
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
	else if (note.head.kind == TRACEPROBE_KIND_NO_CLOCK)
		reader->malformed += !no_clock_read(reader, &note.head);
	else if (note.head.kind == TRACEPROBE_KIND_DECLARED)
		reader->malformed += !declared_read(reader, &note.head);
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

	HASH_CLEAR(hh, reader.blocks);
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
	if (reader.bad_categories)
		warnings_add(warnings,
			     "%s has %zu probe notes whose category is empty, over %d bytes or not "
			     "printable UTF-8, which are left out: rename it",
			     object->path, reader.bad_categories, LONGEST_CATEGORY - 1);
	if (reader.too_long)
		warnings_add(warnings,
			     "%s has names and keys that add up to over %u MiB, so %zu sites are "
			     "left out: shorten them",
			     object->path, (unsigned)(MOST_TEXT(file->size) >> 20),
			     reader.too_long);
	return 0;
}
