/*
 * DWARF says where a parameter is once the prologue has run, and only optimised code has a place
 * for the first instruction too. So a location counts only if it is one that a caller fills in: an
 * argument register, the caller's frame, or a constant. The calling convention gives the rest.
 */
#include "sites/parameters.h"

#include <dwarf.h>
#include <string.h>

#include "sites/operand.h"

struct reader {
	struct parameters *parameters;
	struct debug_function *function;
	struct call call;
	bool has_cfa_base; /* DW_OP_fbreg counts from the canonical frame address */
};

static bool piece_read(const struct reader *reader, const Dwarf_Op *op, struct piece *piece)
{
	const struct call *call = &reader->call;

	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31) {
		*piece = piece_of_register(call->machine, op->atom - DW_OP_reg0);
		return call_uses_register(call, op->atom - DW_OP_reg0);
	}
	*piece = call_frame(call, op->atom == DW_OP_fbreg ? (int64_t)op->number : 0);
	return op->atom == DW_OP_call_frame_cfa ||
	       (op->atom == DW_OP_fbreg && reader->has_cfa_base && (int64_t)op->number >= 0);
}

static bool expression_read(const struct reader *reader, const Dwarf_Op *op, size_t size,
			    struct location *location)
{
	bool is_found = false;

	location->piece_count = 0;
	for (const Dwarf_Op *end = op + size;
	     op < end && location->piece_count < LOCATION_MAX_PIECES; op++) {
		struct piece *piece = &location->pieces[location->piece_count++];

		if (op->atom != DW_OP_piece && piece_read(reader, op++, piece))
			is_found = true;
		else
			*piece = (struct piece){ 0 };
		if (op == end)
			break;
		if (op->atom != DW_OP_piece)
			return false;
		piece->size = op->number;
	}
	return is_found;
}

/* GCC gives the constants that it has made a clone for. Their forms have no sign. */
static bool constant_read(Dwarf_Die *die, struct location *location)
{
	struct piece piece = { { .mode = OPERAND_CONSTANT }, .size = sizeof(uint64_t) };
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(die, DW_AT_const_value, &attribute), &number) != 0)
		return false;
	piece.operand.number = (__s64)number;
	location->pieces[0] = piece;
	location->piece_count = 1;
	return true;
}

static void result_read(struct reader *reader, Dwarf_Die *die)
{
	struct parameters *parameters = reader->parameters;

	parameters->has_result = type_of(die, &parameters->result.type);
	if (parameters->has_result)
		call_place_result(&reader->call, &parameters->result);
}

static void parameter_read(struct reader *reader, Dwarf_Die *die)
{
	struct parameters *parameters = reader->parameters;
	struct location by_convention = { 0 }, by_dwarf;
	Dwarf_Attribute attribute;
	Dwarf_Op *expression;
	size_t size;

	/* Go lists its results among the parameters. */
	if (reader->call.is_go && die_flag(die, DW_AT_variable_parameter)) {
		if (!parameters->has_result)
			result_read(reader, die);
		return;
	}
	if (parameters->count == PARAMETERS_MAX || !type_of(die, &by_convention.type)) {
		reader->call.is_unsure = true;
		return;
	}
	by_dwarf = by_convention;
	/* A static function's unused parameter may not be passed at all. */
	if (!dwarf_attr(die, DW_AT_location, &attribute) &&
	    !die_flag(&reader->function->die, DW_AT_external))
		reader->call.is_unsure = true;
	call_place_argument(&reader->call, &by_convention);
	if (!dwarf_hasattr(die, DW_AT_location))
		by_convention.piece_count = 0;
	parameters->list[parameters->count++] = (struct parameter){
		die_name(die),
		constant_read(die, &by_dwarf) ||
				(dwarf_getlocation_addr(dwarf_attr(die, DW_AT_location, &attribute),
							reader->function->address, &expression,
							&size, 1) == 1 &&
				 expression_read(reader, expression, size, &by_dwarf))
			? by_dwarf
			: by_convention
	};
}

static void function_read(struct reader *reader)
{
	Dwarf_Die *die = &reader->function->die, unit, child, packed;
	Dwarf_Attribute attribute;
	Dwarf_Op *base;
	size_t size;

	reader->call.is_rust = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL)) == DW_LANG_Rust;
	reader->call.is_unsure |= die_number(die, DW_AT_calling_convention) > DW_CC_normal;
	reader->has_cfa_base =
		!dwarf_getlocation(dwarf_attr(die, DW_AT_frame_base, &attribute), &base, &size) &&
		size == 1 && base->atom == DW_OP_call_frame_cfa;
	result_read(reader, die);
	DIE_EACH_CHILD(child, die)
	{
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			parameter_read(reader, &child);
		else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			reader->call.is_unsure |= !dwarf_child(&child, &packed);
	}
}

void parameters_read(struct parameters *parameters, uint16_t machine, bool is_go, bool is_clone,
		     struct debug_function *function)
{
	struct reader reader = { parameters, function,
				 .call = { machine, is_go, .is_unsure = is_clone } };

	parameters->call = (struct call){ machine, .is_go = is_go };
	parameters->result = (struct location){ 0 };
	parameters->count = 0;
	parameters->has_debug_info = function->die.addr;
	parameters->has_result = !parameters->has_debug_info;
	if (parameters->has_debug_info)
		function_read(&reader);
	else
		call_place_result(&reader.call, &parameters->result);
}

struct location parameters_word(const struct parameters *parameters, size_t number)
{
	struct call call = parameters->call;
	struct piece word;

	do
		word = call_next_word(&call);
	while (number--);
	for (size_t i = 0; i < parameters->count; i++) {
		const struct location *location = &parameters->list[i].location;
		const struct piece *first = &location->pieces[0];

		if (location->piece_count && first->is_in_memory == word.is_in_memory &&
		    !memcmp(&first->operand, &word.operand, sizeof(word.operand)))
			return *location;
	}
	return location_of(word);
}
