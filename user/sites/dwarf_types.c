#include "sites/dwarf_types.h"

#include <dwarf.h>
#include <string.h>

#include <traceprobe/abi.h>

#define MOST_STEPS 20000 /* of a walk over one type's members */
#define DEEPEST 16
#define MOST_DEFINITIONS 64

const char *die_name(Dwarf_Die *die)
{
	return dwarf_diename(die) ?: "";
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) ? 0 : number;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) && flag;
}

bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute found;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &found), type) ||
	    dwarf_peel_type(type, type) != 0)
		return false;
	return !dwarf_attr(type, DW_AT_signature, &found) || dwarf_formref_die(&found, type);
}

bool type_is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

bool type_has_fields(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

uint64_t type_size(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

uint8_t type_value(Dwarf_Die *type)
{
	uint64_t size = type_size(type), encoding = die_number(type, DW_AT_encoding);
	uint8_t log = (size > 1) + (size > 2) + (size > 4);
	Dwarf_Die base;

	if (type_is_pointer(type))
		return TRACEPROBE_VALUE_POINTER;
	if (dwarf_tag(type) == DW_TAG_enumeration_type && !encoding)
		encoding = type_of(type, &base) ? die_number(&base, DW_AT_encoding) : DW_ATE_signed;
	if (size != 1U << log)
		return 0;
	switch (encoding) {
	case DW_ATE_boolean:
		return TRACEPROBE_VALUE_BOOL;
	case DW_ATE_float:
		return size == 8 ? TRACEPROBE_VALUE_DOUBLE : size == 4 ? TRACEPROBE_VALUE_FLOAT : 0;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return TRACEPROBE_VALUE_SIGNED + log;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return TRACEPROBE_VALUE_UNSIGNED + log;
	default:
		return 0;
	}
}

bool type_is_text(Dwarf_Die *type)
{
	Dwarf_Die element;

	return (dwarf_tag(type) == DW_TAG_pointer_type || dwarf_tag(type) == DW_TAG_array_type) &&
	       type_of(type, &element) && !strcmp(die_name(&element), "char");
}

struct search {
	struct definition found;
	size_t sizes; /* how many different ones the definitions have */
	const void *last_visited;
};

static void definitions_search(struct search *search, Dwarf_Die *scope, int depth)
{
	Dwarf_Die child;

	DIE_EACH_CHILD(child, scope)
	{
		if (!die_is_new(&child, &search->last_visited))
			return;
		if (dwarf_tag(&child) == DW_TAG_namespace && depth < DEEPEST)
			definitions_search(search, &child, depth + 1);
		if (!type_has_fields(&child) || dwarf_hasattr(&child, DW_AT_declaration) ||
		    strcmp(die_name(&child), search->found.name) != 0)
			continue;
		search->sizes +=
			!search->sizes || type_size(&child) != type_size(&search->found.type);
		search->found.type = child;
	}
}

bool type_complete(Dwarf_Die *type, definition_list *known)
{
	struct search search = { .found.name = die_name(type) };
	Dwarf_Die root;

	if (!dwarf_hasattr(type, DW_AT_declaration))
		return true;
	ARRAY_EACH(definition, *known) {
		if (strcmp(definition->name, search.found.name) != 0)
			continue;
		if (definition->exists)
			*type = definition->type;
		return definition->exists;
	}
	if (known->count == MOST_DEFINITIONS)
		return false;
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(dwarf_cu_getdwarf(type->cu), unit, &unit, NULL, NULL, &root, NULL);) {
		search.last_visited = root.addr;
		definitions_search(&search, &root, 0);
	}
	search.found.exists = search.sizes == 1;
	return ARRAY_PUSH(*known, search.found) && type_complete(type, known);
}

/* False for a static member, and for one whose place takes a program to find: a virtual base. */
static bool field_read(Dwarf_Die *member, uint64_t base, struct field *field)
{
	uint64_t size = die_number(member, DW_AT_bit_size), unit, bits;

	*field = (struct field){ .name = dwarf_diename(member) };
	if (dwarf_hasattr(member, DW_AT_declaration) || die_number(member, DW_AT_virtuality) ||
	    !type_of(member, &field->type))
		return false;
	field->offset = die_number(member, DW_AT_data_member_location);
	unit = type_size(&field->type);
	if (size && size < 64 && unit && unit <= 8) {
		/* Before DWARF 4, bits are counted from the most significant one. */
		bits = dwarf_hasattr(member, DW_AT_bit_offset)
			       ? 8 * (field->offset + unit) - die_number(member, DW_AT_bit_offset) -
					 size
			       : die_number(member, DW_AT_data_bit_offset);
		field->offset = bits / 8 / unit * unit;
		field->bit_offset = (uint8_t)(bits - 8 * field->offset);
		field->bit_size = (uint8_t)size;
	}
	field->offset += base;
	return true;
}

struct walk {
	field_fn *visit;
	void *context;
	size_t steps;
};

/* A class's own fields come first, as they hide those of its bases. */
static bool members_walk(struct walk *walk, Dwarf_Die *type, uint64_t base, int depth)
{
	static const int tags[] = { DW_TAG_member, DW_TAG_inheritance };
	struct field field;
	Dwarf_Die child;

	for (size_t i = 0; i < COUNT_OF(tags) && depth < DEEPEST; i++)
		DIE_EACH_CHILD(child, type)
		{
			if (walk->steps++ > MOST_STEPS)
				return false;
			if (dwarf_tag(&child) != tags[i] || !field_read(&child, base, &field))
				continue;
			if (walk->visit(walk->context, &field) ||
			    (!field.name &&
			     members_walk(walk, &field.type, field.offset, depth + 1)))
				return true;
		}
	return false;
}

bool type_walk(Dwarf_Die *type, field_fn *visit, void *context)
{
	return members_walk(&(struct walk){ visit, context, 0 }, type, 0, 0);
}

static bool is_copy_constructor(Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = die_name(class);
	size_t size = strcspn(name, "<");
	Dwarf_Die parameter, type;

	return !strncmp(die_name(method), name, size) && !die_name(method)[size] &&
	       !dwarf_child(method, &parameter) && !dwarf_siblingof(&parameter, &parameter) &&
	       type_of(&parameter, &type) && dwarf_tag(&type) != DW_TAG_pointer_type &&
	       type_is_pointer(&type) && type_of(&type, &type) && type.addr == class->addr;
}

/* Clang says so. GCC does not, and it follows from the methods. */
bool type_is_nontrivial(Dwarf_Die *type)
{
	size_t steps = 0;
	Dwarf_Die child;

	if (dwarf_hasattr(type, DW_AT_calling_convention))
		return die_number(type, DW_AT_calling_convention) == DW_CC_pass_by_reference;
	DIE_EACH_CHILD(child, type)
	{
		if (steps++ > MOST_STEPS || die_number(&child, DW_AT_virtuality))
			return true;
		if (dwarf_tag(&child) == DW_TAG_subprogram && !die_flag(&child, DW_AT_deleted) &&
		    die_number(&child, DW_AT_defaulted) != DW_DEFAULTED_in_class &&
		    (*die_name(&child) == '~' || is_copy_constructor(&child, type)))
			return true;
	}
	return false;
}
