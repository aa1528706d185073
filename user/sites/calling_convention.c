#include "sites/calling_convention.h"

#include <dwarf.h>
#include <elf.h>
#include <sys/param.h>

#include "sites/operand.h"

#define WORD 8
#define LARGEST_IN_REGISTERS 16
#define LARGEST_IN_ARM64_VECTORS 64
#define VECTOR_REGISTERS 8
#define MOST_FIELDS 256

enum passing {
	PASSING_UNSURE,
	PASSING_WORDS,
	PASSING_VECTOR,
	PASSING_MIXED,	   /* a small struct, in registers of kinds that we do not work out */
	PASSING_MEMORY,	   /* a large struct */
	PASSING_REFERENCE, /* a C++ object that cannot be copied by its bytes */
};

/* What a struct holds, at any depth. */
struct contents {
	size_t fields;
	bool has_integer, has_float, is_nontrivial, is_unusual;
};

/* Its DWARF number, or -1 past the last one. */
static int argument_register(const struct call *call, size_t index)
{
	static const int system_v[] = { 5, 4, 1, 2, 8, 9 }, go[] = { 0, 3, 2, 5, 4, 8, 9, 10, 11 };

	if (call->machine == EM_AARCH64)
		return index < (call->is_go ? 16U : 8U) ? (int)index : -1;
	if (call->is_go)
		return index < COUNT_OF(go) ? go[index] : -1;
	return index < COUNT_OF(system_v) ? system_v[index] : -1;
}

bool call_uses_register(const struct call *call, uint64_t number)
{
	for (size_t i = 0; argument_register(call, i) >= 0; i++)
		if ((uint64_t)argument_register(call, i) == number)
			return true;
	return false;
}

struct piece call_frame(const struct call *call, int64_t offset)
{
	return piece_of_memory(
		call->machine, operand_stack_pointer(call->machine),
		(int64_t)((uint64_t)offset + (call->machine == EM_X86_64 ? WORD : 0)));
}

static struct piece stack_take(struct call *call, uint64_t size)
{
	struct piece piece = call_frame(call, (int64_t)(WORD * call->stack_words));

	call->stack_words += howmany(size, WORD);
	return call->is_go ? (struct piece){ 0 } : piece;
}

struct piece call_next_word(struct call *call)
{
	int number = argument_register(call, call->registers);

	if (number < 0)
		return stack_take(call, WORD);
	call->registers++;
	return piece_of_register(call->machine, (uint64_t)number);
}

static bool contents_add(void *context, struct field *field)
{
	struct contents *contents = context;
	Dwarf_Die type = field->type;
	uint8_t value;

	if (dwarf_tag(&type) == DW_TAG_array_type)
		type_of(&field->type, &type);
	value = type_value(&type);
	if (type_has_fields(&type)) {
		contents->is_nontrivial |= type_is_nontrivial(&type);
		contents->is_unusual |= dwarf_hasattr(&type, DW_AT_declaration);
	} else {
		bool is_float = value == TRACEPROBE_VALUE_FLOAT || value == TRACEPROBE_VALUE_DOUBLE;

		contents->has_float |= is_float;
		contents->has_integer |= !is_float;
		contents->is_unusual |= !value || field->offset % TRACEPROBE_VALUE_SIZE(value);
	}
	contents->is_unusual |=
		++contents->fields > MOST_FIELDS || die_number(&type, DW_AT_alignment) > WORD;
	return contents->fields > MOST_FIELDS || contents->is_nontrivial ||
	       (field->name && type_has_fields(&type) && type_walk(&type, contents_add, contents));
}

static enum passing passing_of(const struct call *call, Dwarf_Die *type)
{
	uint8_t value = type_value(type);
	uint64_t size = type_size(type);
	struct contents contents = { 0 };

	if (value == TRACEPROBE_VALUE_FLOAT || value == TRACEPROBE_VALUE_DOUBLE)
		return PASSING_VECTOR;
	if (value)
		return PASSING_WORDS;
	if (!type_has_fields(type) || dwarf_hasattr(type, DW_AT_declaration))
		return PASSING_UNSURE;
	/* Rust's convention is not fixed, but a slice or &str has always been two words. */
	if (call->is_rust && size <= LARGEST_IN_REGISTERS)
		return *die_name(type) == '&' ? PASSING_WORDS : PASSING_MIXED;
	if (call->is_rust)
		return PASSING_MEMORY;
	contents_add(&contents, &(struct field){ "", .type = *type });
	if (contents.is_nontrivial)
		return PASSING_REFERENCE;
	if (contents.is_unusual)
		return PASSING_UNSURE;
	if (size <= LARGEST_IN_REGISTERS)
		return contents.has_integer && !contents.has_float ? PASSING_WORDS : PASSING_MIXED;
	return call->machine == EM_AARCH64 && !contents.has_integer &&
			       size <= LARGEST_IN_ARM64_VECTORS
		       ? PASSING_MIXED
		       : PASSING_MEMORY;
}

void call_place_result(struct call *call, struct location *result)
{
	enum passing passing = result->type.addr ? passing_of(call, &result->type) : PASSING_WORDS;
	bool x86 = call->machine == EM_X86_64;

	if (passing == PASSING_WORDS) {
		result->pieces[0] = piece_of_register(call->machine, 0);
		result->pieces[1] = piece_of_register(call->machine, x86 && call->is_go ? 3 : 1);
		result->piece_count = 2;
	} else if (x86 && !call->is_go && passing >= PASSING_MEMORY) {
		/* The caller gives the result's address first, and gets it back. */
		call->registers++;
		result->pieces[0] = piece_of_memory(call->machine, 0, 0);
		result->piece_count = !call->is_rust;
	}
	call->is_unsure |= x86 && passing == PASSING_UNSURE;
}

static void words_place(struct call *call, struct location *argument, uint64_t size)
{
	size_t words = size > WORD ? 2 : 1;

	if (argument_register(call, call->registers + words - 1) >= 0) {
		while (argument->piece_count < words)
			argument->pieces[argument->piece_count++] = call_next_word(call);
		return;
	}
	/* The conventions differ on what becomes of one register that is left over. */
	call->is_unsure = argument_register(call, call->registers) >= 0;
	argument->pieces[0] = stack_take(call, size);
	argument->piece_count = !call->is_unsure;
}

void call_place_argument(struct call *call, struct location *argument)
{
	enum passing passing = argument->type.addr && !call->is_unsure && !call->is_go
				       ? passing_of(call, &argument->type)
				       : PASSING_UNSURE;

	if (passing == PASSING_UNSURE || passing == PASSING_MIXED) {
		call->is_unsure = true;
	} else if (passing == PASSING_WORDS) {
		words_place(call, argument, type_size(&argument->type) ?: WORD);
	} else if (passing == PASSING_VECTOR) {
		if (call->vector_registers++ >= VECTOR_REGISTERS)
			argument->pieces[argument->piece_count++] = stack_take(call, WORD);
	} else if (passing == PASSING_MEMORY && call->machine == EM_X86_64 && !call->is_rust) {
		argument->pieces[argument->piece_count++] =
			stack_take(call, type_size(&argument->type));
	} else {
		words_place(call, argument, WORD);
		location_follow(argument);
	}
}
