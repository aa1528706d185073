/*
 * libdw's own searches need .debug_aranges, which Clang leaves out, and read through a whole unit
 * for each address. So we index the units, and the functions of each unit that is asked about.
 */
#include "symbolize/inlines.h"

#include <dwarf.h>

#define MOST_RANGES (4U << 20)

struct die_range {
	uint64_t start, end;
	uint64_t owner; /* a unit's index, or a function's offset */
};

struct indexed_unit {
	Dwarf_Die die;
	bool is_indexed;
	die_ranges functions;
};

/* Code that the linker has dropped is left at address 0. */
static bool ranges_add(struct inlines *inlines, die_ranges *ranges, Dwarf_Die *die, uint64_t owner)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (++inlines->range_count > MOST_RANGES ||
		    (start && start < end &&
		     !ARRAY_PUSH(*ranges, (struct die_range){ start, end, owner })))
			return false;
	return true;
}

static int compare_starts(const void *left, const void *right)
{
	const struct die_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int compare_address(const void *key, const void *item)
{
	const struct die_range *range = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= range->end) - (address < range->start);
}

static void ranges_sort(die_ranges *ranges)
{
	if (ranges->count)
		qsort(ranges->items, ranges->count, sizeof(struct die_range), compare_starts);
}

static const struct die_range *ranges_find(const die_ranges *ranges, uint64_t address)
{
	return ranges->count ? bsearch(&address, ranges->items, ranges->count,
				       sizeof(struct die_range), compare_address)
			     : NULL;
}

static void units_index(struct inlines *inlines)
{
	struct indexed_unit unit = { 0 };

	inlines->is_indexed = true;
	for (Dwarf_CU *at = NULL;
	     dwarf_get_units(inlines->dwarf, at, &at, NULL, NULL, &unit.die, NULL) == 0;)
		if (!ARRAY_PUSH(inlines->units, unit) ||
		    !ranges_add(inlines, &inlines->unit_ranges, &unit.die,
				inlines->units.count - 1))
			break;
	ranges_sort(&inlines->unit_ranges);
}

/* Functions may lie in namespaces, in classes, and in classes within other functions. */
static void functions_index(struct inlines *inlines, struct indexed_unit *unit)
{
	Dwarf_Die path[INLINES_MAX_DEPTH];
	int depth = dwarf_child(&unit->die, path) == 0 ? 0 : -1;

	unit->is_indexed = true;
	while (depth >= 0) {
		Dwarf_Die *die = &path[depth];
		int tag = dwarf_tag(die);

		if (tag == DW_TAG_subprogram &&
		    !ranges_add(inlines, &unit->functions, die, dwarf_dieoffset(die)))
			break;
		if (tag != DW_TAG_inlined_subroutine && depth + 1 < INLINES_MAX_DEPTH &&
		    dwarf_child(die, die + 1) == 0) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
	ranges_sort(&unit->functions);
}

static bool function_find(struct inlines *inlines, uint64_t address, Dwarf_Die *function)
{
	const struct die_range *range;
	struct indexed_unit *unit;

	if (!inlines->is_indexed)
		units_index(inlines);
	range = ranges_find(&inlines->unit_ranges, address);
	if (!range)
		return false;
	unit = &inlines->units.items[range->owner];
	if (!unit->is_indexed)
		functions_index(inlines, unit);
	range = ranges_find(&unit->functions, address);
	return range && dwarf_offdie(inlines->dwarf, range->owner, function);
}

/* Moves to the block or inlined function within this one that holds the address. */
static bool scope_enter(Dwarf_Die *scope, uint64_t address)
{
	for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope))
		if (dwarf_tag(scope) != DW_TAG_subprogram && dwarf_haspc(scope, address) == 1)
			return true;
	return false;
}

/* Only a C++ or Rust linkage name says more than the plain one. In C it is an alias. */
static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *linked = dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)
			?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));

	return linked && linked[0] == '_' && (linked[1] == 'Z' || linked[1] == 'R')
		       ? linked
		       : dwarf_diename(die);
}

size_t inlines_at(struct inlines *inlines, uint64_t address,
		  const char *names[static INLINES_MAX_DEPTH])
{
	size_t count = 0, depth = 0;
	Dwarf_Die scope;

	if (!inlines->dwarf || !function_find(inlines, address, &scope) ||
	    !(names[count++] = function_name(&scope)))
		return 0;
	while (count < INLINES_MAX_DEPTH && depth++ < 4 * (size_t)INLINES_MAX_DEPTH &&
	       scope_enter(&scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine &&
		    (names[count] = function_name(&scope)))
			count++;
	return count;
}

void inlines_free(struct inlines *inlines)
{
	ARRAY_EACH(unit, inlines->units)
		free(unit->functions.items);
	free(inlines->units.items);
	free(inlines->unit_ranges.items);
}
