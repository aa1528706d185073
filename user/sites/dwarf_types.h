/* The types that DWARF describes, and their fields. It is untrusted, so every walk has a limit. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "support/array.h"

#define DIE_EACH_CHILD(child, parent) \
	for (int end_ = dwarf_child(parent, &(child)); !end_; \
	     end_ = dwarf_siblingof(&(child), &(child)))

struct field {
	const char *name; /* or NULL */
	Dwarf_Die type;
	uint64_t offset;
	uint8_t bit_offset, bit_size; /* of a bit field, from `offset` */
};

/* The definitions found so far for structs that some unit only declares. */
struct definition {
	const char *name;
	Dwarf_Die type;
	bool exists;
};

typedef ARRAY(struct definition) definition_list;

/* A walk of a unit only goes forward, though a false DW_AT_sibling may lead to what it has seen. */
static inline bool die_is_new(const Dwarf_Die *die, const void **last_visited)
{
	if (die->addr <= *last_visited)
		return false;
	*last_visited = die->addr;
	return true;
}

/* "" if it has none. */
const char *die_name(Dwarf_Die *die);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
bool die_flag(Dwarf_Die *die, unsigned attribute);

/* What its DW_AT_type stands for, with no typedef or qualifier. False for void. */
bool type_of(Dwarf_Die *die, Dwarf_Die *type);

/* 0 if it is unknown. */
uint64_t type_size(Dwarf_Die *type);

bool type_is_pointer(Dwarf_Die *type); /* or a reference */
bool type_has_fields(Dwarf_Die *type);

/* The TRACEPROBE_VALUE_* of a number or pointer, or 0. */
uint8_t type_value(Dwarf_Die *type);

/* Whether it points to, or is an array of, plain char. */
bool type_is_text(Dwarf_Die *type);

/* Replaces a declaration by the definition in another unit. False if there is none, or several. */
bool type_complete(Dwarf_Die *type, definition_list *known);

/* Visits the fields, with those of base classes and anonymous members, until `visit` is true. */
typedef bool field_fn(void *context, struct field *field);
bool type_walk(Dwarf_Die *type, field_fn *visit, void *context);

/* Whether C++ copies it through a constructor, and so passes its address. Not for its fields. */
bool type_is_nontrivial(Dwarf_Die *type);
