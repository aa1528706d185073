/*
 * A return probe replaces the return address, which breaks whatever reads the stack: exceptions,
 * Go's runtime, profilers. We probe the instructions that leave instead, and so change no data.
 *
 * That takes certainty about where instructions begin. A function is decoded from its first byte to
 * its last, with the fragments that the compiler has moved away, and all its jumps must agree with
 * the result. Anything that suggests data among the instructions is a reason to refuse.
 */
#include "sites/function_exits.h"

#include <string.h>
#include <sys/param.h>

#include "support/cleanup.h"

#define MOST_FRAGMENTS 16
#define SWITCH_REACH 8
#define GO_CHECK_REACH 8
#define NO_MEMORY "memory ran out"

struct body {
	struct exit_finder *finder;
	struct range fragments[MOST_FRAGMENTS]; /* the function's own range comes first */
	size_t first[MOST_FRAGMENTS + 1];	/* each fragment's first instruction */
	size_t fragment_count;
	ARRAY(struct instruction) code;
	bool is_go;
};

static int properties_visit(void *context, const char *owner, uint32_t type, const char *content,
			    size_t size)
{
	struct exit_finder *finder = context;
	struct {
		uint32_t type, size, bits;
	} property;

	if (strcmp(owner, "GNU") != 0 || type != NT_GNU_PROPERTY_TYPE_0)
		return 0;
	for (size_t at = 0; at + sizeof(property) <= size;
	     at += 8 + roundup((size_t)property.size, 8)) {
		memcpy(&property, content + at, sizeof(property));
		finder->allows_shadow_stack |= property.type == GNU_PROPERTY_X86_FEATURE_1_AND &&
					       property.bits & GNU_PROPERTY_X86_FEATURE_1_SHSTK;
	}
	return 0;
}

bool exit_finder_open(struct exit_finder *finder, const struct elf_file *file,
		      const struct symbols *symbols)
{
	static const char *const linkage[COUNT_OF(finder->linkage)] = { ".plt", ".plt.got",
									".plt.sec" };
	GElf_Shdr section;

	*finder =
		(struct exit_finder){ file, symbols,
				      .has_go = elf_file_section(file, ".go.buildinfo", &section) };
	for (size_t i = 0; i < COUNT_OF(linkage); i++)
		if (elf_file_section(file, linkage[i], &section))
			finder->linkage[i] = (struct range){ section.sh_addr, section.sh_size };
	elf_file_notes(file, ".note.gnu.property", properties_visit, finder,
		       &(struct traceprobe_error){ 0 });
	unwind_open(&finder->unwind, file);
	return instruction_decoder_open(&finder->decoder, file->machine);
}

void exit_finder_close(struct exit_finder *finder)
{
	instruction_decoder_close(&finder->decoder);
	unwind_close(&finder->unwind);
}

static size_t fragment_find(const struct body *body, uint64_t address)
{
	size_t fragment = 0;

	while (fragment < body->fragment_count && !range_has(body->fragments[fragment], address))
		fragment++;
	return fragment;
}

static bool is_inside(const struct body *body, uint64_t address)
{
	return fragment_find(body, address) < body->fragment_count;
}

static const char *fragment_add(struct body *body, struct range fragment)
{
	struct exit_finder *finder = body->finder;
	uint64_t offset = elf_file_offset(finder->file, fragment.start, fragment.size, PF_X);
	AUTO_FREE uint8_t *bytes = NULL;
	struct instruction instruction;

	if (body->fragment_count == MOST_FRAGMENTS || fragment.size > FUNCTION_MAX_SIZE)
		return "it is too large";
	finder->decoded += fragment.size;
	/* Symbols can overlap, so that a small file has any amount of code. */
	if (finder->decoded > MIN(FUNCTIONS_MAX_TOTAL_SIZE, 4 * finder->file->size))
		return "too much of the file's code is selected";
	bytes = malloc(fragment.size);
	if (!bytes)
		return NO_MEMORY;
	if (offset < sizeof(Elf64_Ehdr) ||
	    !elf_file_read(finder->file, offset, bytes, fragment.size))
		return "it is not in the file's code";
	for (size_t at = 0; at < fragment.size; at += instruction.size) {
		if (!instruction_decode(&finder->decoder, bytes + at, fragment.size - at,
					fragment.start + at, &instruction))
			return "it has an instruction that cannot be decoded";
		if (!ARRAY_PUSH(body->code, instruction))
			return NO_MEMORY;
	}
	body->fragments[body->fragment_count++] = fragment;
	body->first[body->fragment_count] = body->code.count;
	return NULL;
}

static bool is_direct(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

/* The function or fragment that holds a jump's target. Empty if it is unknown or in another file.
 */
static struct range range_beyond(const struct exit_finder *finder, uint64_t target)
{
	const struct symbol *symbol = symbols_function_at(finder->symbols, target);

	for (size_t i = 0; i < COUNT_OF(finder->linkage); i++)
		if (range_has(finder->linkage[i], target))
			return (struct range){ 0 };
	return symbol ? (struct range){ symbol->address, symbol->size }
		      : unwind_range(&finder->unwind, target);
}

/* Whether a jump out of the known fragments goes to one more, and not to another function. */
static bool is_own_fragment(const struct exit_finder *finder, const struct instruction *jump,
			    struct range range)
{
	const struct symbol *symbol = symbols_function_at(finder->symbols, jump->target);

	if (symbol)
		return symbol_is_cold(symbol);
	return jump->flow == FLOW_BRANCH || jump->target != range.start ||
	       unwind_has_frame(&finder->unwind, jump->address);
}

/* A compiler sends a branch that is never taken to just past the end. */
static bool is_never_taken(const struct body *body, const struct instruction *jump)
{
	return jump->flow == FLOW_BRANCH &&
	       jump->target == body->fragments[0].start + body->fragments[0].size;
}

static const char *fragments_gather(struct body *body)
{
	const char *refusal = NULL;

	for (size_t i = 0; !refusal && i < body->code.count; i++) {
		const struct instruction *jump = &body->code.items[i];
		struct range fragment;

		if (!is_direct(jump) || is_inside(body, jump->target) || is_never_taken(body, jump))
			continue;
		fragment = range_beyond(body->finder, jump->target);
		if (fragment.size && is_own_fragment(body->finder, jump, fragment))
			refusal = fragment_add(body, fragment);
	}
	return refusal;
}

static int compare_to_instruction(const void *key, const void *item)
{
	const struct instruction *instruction = item;
	uint64_t address = *(const uint64_t *)key;

	return address < instruction->address ? -1
					      : address - instruction->address >= instruction->size;
}

static const char *targets_mark(struct body *body)
{
	ARRAY_EACH(jump, body->code) {
		size_t fragment = fragment_find(body, jump->target);
		struct instruction *target;

		if (jump->reference != body->fragments[0].start && is_inside(body, jump->reference))
			return "it seems to have data among its instructions";
		if (!is_direct(jump) || fragment == body->fragment_count)
			continue;
		target = bsearch(&jump->target, body->code.items + body->first[fragment],
				 body->first[fragment + 1] - body->first[fragment], sizeof(*target),
				 compare_to_instruction);
		/* glibc jumps over a lock prefix while a process has one thread. */
		if (!target || jump->target - target->address > target->is_locked)
			return "it jumps into the middle of an instruction";
		target->is_target = true;
	}
	return NULL;
}

static bool falls_through(const struct instruction *instruction)
{
	return instruction->flow <= FLOW_BRANCH;
}

/* Whether it has code that only an indirect jump or an exception could reach. */
static bool has_orphans(const struct body *body)
{
	bool is_reached = true;

	ARRAY_EACH(instruction, body->code) {
		is_reached |= instruction->is_target;
		if (!is_reached && !instruction->is_nop && instruction->flow != FLOW_TRAP)
			return true;
		is_reached &= falls_through(instruction);
	}
	return false;
}

/* Whether an indirect jump stays in the function. If not, it is a tail call. */
static bool is_switch(const struct body *body, const struct instruction *jump)
{
	const struct elf_file *file = body->finder->file;
	uint64_t offset = jump->table ? elf_file_offset(file, jump->table, sizeof(uint64_t), 0) : 0,
		 first;

	if (body->is_go || unwind_has_frame(&body->finder->unwind, jump->address))
		return true;
	if (offset && elf_file_read(file, offset, &first, sizeof(first)))
		return is_inside(body, first);
	/* Position-independent code adds a table's entry to a base. */
	for (const struct instruction *before = jump;
	     jump->jump_register && before > body->code.items && jump - before < SWITCH_REACH &&
	     (--before)->flow == FLOW_NEXT;)
		if (before->sum_register == jump->jump_register)
			return true;
	return false;
}

static struct function_exit exit_of(const struct body *body, const struct instruction *at)
{
	struct function_exit way = { at->address, .is_tail_call = at->flow != FLOW_RETURN };

	if (at->flow == FLOW_JUMP)
		way.callee = range_beyond(body->finder, at->target);
	if (way.callee.start != at->target)
		way.callee.size = 0;
	return way;
}

static const char *exits_find(const struct body *body, struct function_exits *exits)
{
	bool may_have_orphans = false;

	ARRAY_EACH(at, body->code) {
		bool leaves = at->flow == FLOW_RETURN;

		if (at->flow == FLOW_INDIRECT)
			leaves = !is_switch(body, at);
		else if (is_direct(at))
			leaves = !is_inside(body, at->target) && !is_never_taken(body, at);
		may_have_orphans |= at->flow == FLOW_CALL || (at->flow == FLOW_INDIRECT && !leaves);
		if (!leaves)
			continue;
		if (at->flow == FLOW_BRANCH)
			return "it may leave by a conditional jump";
		if (is_direct(at) && !elf_file_segment(body->finder->file, at->target, 1, PF_X))
			return "it seems to have data among its instructions";
		if (!at->is_probeable)
			return "it leaves by an instruction that the kernel cannot probe";
		if (!ARRAY_PUSH(exits->list, exit_of(body, at)))
			return NO_MEMORY;
	}
	return !may_have_orphans && has_orphans(body)
		       ? "it has bytes that may be data, as no jump leads to them"
		       : NULL;
}

/* A Go function first checks its stack, and starts again once the runtime has moved it. */
static size_t go_check_size(const struct body *body)
{
	bool restarts = false;

	ARRAY_EACH(jump, body->code)
		restarts |= jump->flow == FLOW_JUMP && jump->target == body->fragments[0].start;
	for (size_t i = 0; restarts && i < GO_CHECK_REACH && i < body->first[1]; i++)
		if (body->code.items[i].is_unsigned_at_most)
			return i + 1;
	return 0;
}

/* What the kernel cannot probe is stepped over, as are nops, which may be USDT sites. */
static const char *entry_find(const struct body *body, struct function_exits *exits)
{
	for (size_t i = body->is_go ? go_check_size(body) : 0; i < body->first[1]; i++) {
		const struct instruction *at = &body->code.items[i];

		if (at->is_target)
			return "it loops back to its start, which would look like a new call";
		exits->entry = at->address;
		/* The kernel's emulation of a call would skip a shadow stack. */
		if (at->is_probeable &&
		    (at->flow != FLOW_CALL || !body->finder->allows_shadow_stack))
			return NULL;
		if (at->flow != FLOW_NEXT || at->moves_stack || at->is_exclusive)
			break;
		exits->registers_lost |= at->registers_set;
	}
	return "it begins with an instruction that the kernel cannot probe";
}

static const char *end_check(const struct body *body)
{
	const struct instruction *last = &body->code.items[body->first[1] - 1];

	while (last > body->code.items && last->is_nop)
		last--;
	return falls_through(last) && last->flow != FLOW_CALL ? "it runs on past its end" : NULL;
}

const char *function_exits_find(struct exit_finder *finder, const struct symbol *function,
				struct function_exits *exits)
{
	struct range unwound = unwind_range(&finder->unwind, function->address);
	struct body body = { finder, .is_go = finder->has_go && !unwound.size };
	const char *refusal;

	*exits = (struct function_exits){ .is_go = body.is_go };
	if (function->type == STT_GNU_IFUNC)
		return "the loader picks one of several functions for that name: name those, with the file's debug symbols installed";
	if (!function->size)
		return "its symbol has no size";
	if (unwound.size && unwound.start != function->address)
		return "its symbol is in the middle of another function";
	refusal = fragment_add(&body, (struct range){ function->address, function->size });
	refusal = refusal ?: fragments_gather(&body);
	refusal = refusal ?: targets_mark(&body);
	refusal = refusal ?: end_check(&body);
	refusal = refusal ?: entry_find(&body, exits);
	refusal = refusal ?: exits_find(&body, exits);
	free(body.code.items);
	return refusal;
}
