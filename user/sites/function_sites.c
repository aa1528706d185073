#include "sites/function_sites.h"

#include "sites/demangle.h"
#include "sites/function_values.h"
#include "sites/name_marks.h"
#include "sites/operand.h"
#include "sites/tail_calls.h"
#include "support/cleanup.h"
#include "support/text.h"

#define MOST_REFUSALS_SHOWN 5
#define X86_GO_REGISTER 14 /* where Go keeps the goroutine */
#define ARM64_GO_REGISTER 28

struct maker {
	struct object *object;
	const struct elf_file *file;
	const struct function_matches *matches;
	const struct warnings *warnings;
	struct traceprobe_error *error;
	struct exit_finder exit_finder;
	struct references references;
	ARRAY(uint64_t)
	span_begins; /* the offsets of the other sites that begin a span, in order */
	struct debug_info debug_info;
	ARRAY(struct debug_function) debug_functions; /* one for each match, if any has arguments */
	size_t refused;
};

static uint64_t offset_of(const struct maker *maker, uint64_t address)
{
	return elf_file_offset(maker->file, address, 1, PF_X);
}

static int compare_offsets(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static bool span_begins_gather(struct maker *maker)
{
	ARRAY_EACH(site, maker->object->sites)
		if ((site->kind == TRACEPROBE_KIND_SCOPE || site->kind == TRACEPROBE_KIND_BEGIN) &&
		    !ARRAY_PUSH(maker->span_begins, site->offset))
			return false;
	if (maker->span_begins.count)
		qsort(maker->span_begins.items, maker->span_begins.count, sizeof(uint64_t),
		      compare_offsets);
	return true;
}

static int compare_to_offset(const void *key, const void *item)
{
	const struct range *range = key;

	return range_has(*range, *(const uint64_t *)item) ? 0
							  : compare_offsets(&range->start, item);
}

/* A span that began before the function's and ended inside it would cut it short. */
static bool begins_with_span(const struct maker *maker, uint64_t start, uint64_t entry)
{
	struct range skipped = { offset_of(maker, start), entry - start };

	return skipped.size && maker->span_begins.count &&
	       bsearch(&skipped, maker->span_begins.items, maker->span_begins.count,
		       sizeof(uint64_t), compare_to_offset);
}

static struct operand frame_operand(uint16_t machine, bool is_go)
{
	struct operand frame = operand_of_register(machine, operand_stack_pointer(machine), 0);

	if (is_go) {
		frame.mode = OPERAND_GO_FRAME;
		frame.index = operand_of_register(
				      machine,
				      machine == EM_X86_64 ? X86_GO_REGISTER : ARM64_GO_REGISTER, 0)
				      .base;
	}
	return frame;
}

static bool tail_call_mark(struct value_list *list, struct object *object)
{
	return value_list_add(list, object, TEXT(FUNCTION_TAIL_CALL_KEY), OPERAND_TRUE, NULL);
}

static int span_add(struct maker *maker, struct site site, const struct function_exits *exits,
		    const struct function_values *values)
{
	struct operand frame = frame_operand(maker->file->machine, exits->is_go);
	struct value_list at_jump = { 0 };
	struct site returning, jumping;
	int result;

	site.flags = RECORD_SITE_FRAME | (exits->is_go ? RECORD_SITE_GOROUTINE : 0);
	site.kind = TRACEPROBE_KIND_SCOPE_END;
	returning = jumping = site;
	site.kind = TRACEPROBE_KIND_SCOPE;
	if (!value_list_store(&values->at_entry, maker->object, &frame, &site) ||
	    !value_list_store(&values->at_return, maker->object, &frame, &returning) ||
	    !tail_call_mark(&at_jump, maker->object) ||
	    !value_list_store(&at_jump, maker->object, &frame, &jumping))
		return error_no_memory(maker->error);
	result = object_add_site(maker->object, &site, maker->error);
	ARRAY_EACH(way, exits->list) {
		site = way->is_tail_call ? jumping : returning;
		site.offset = offset_of(maker, way->address);
		result = result ?: object_add_site(maker->object, &site, maker->error);
	}
	return result;
}

/* Takes the arguments of every pattern that has matched the function. */
static bool values_read(struct maker *maker, size_t first, bool is_go,
			struct function_values *values)
{
	const struct function_match *match = &maker->matches->list.items[first],
				    *end = match + maker->matches->list.count - first;
	const struct symbol *symbol = match->symbol;
	AUTO_FREE struct parameters *parameters = malloc(sizeof(*parameters));

	if (!parameters)
		return false;
	parameters_read(parameters, maker->file->machine, is_go,
			name_mark_find(symbol->name, strlen(symbol->name), MARK_RESHAPED),
			&maker->debug_functions.items[first]);
	for (; match < end && match->symbol->address == symbol->address; match++)
		if (!function_values_add(values, parameters, &match->pattern->args))
			return false;
	return true;
}

static int sites_add(struct maker *maker, size_t index, const char *name,
		     const struct function_exits *exits)
{
	struct site site = {
		.category = FUNCTION_CATEGORY,
		.name = object_copy_text(maker->object, name, strlen(name)),
		.file = "",
		.offset = offset_of(maker, exits->entry),
		.access = FILTER_UNLESS_EXCLUDED,
		.pair = site_pair(TEXT(FUNCTION_CATEGORY), text_of(name), (uint32_t)exits->entry),
		.kind = TRACEPROBE_KIND_INSTANT,
	};
	/* Two probes on one instruction fire in no fixed order, and no time passes between them. */
	struct function_values values = {
		maker->object,
		maker->warnings,
		name,
		&maker->debug_info.definitions,
		exits->registers_lost,
		.is_instant = exits->list.count && exits->list.items[0].address == exits->entry,
	};

	ARRAY_EACH(way, exits->list)
		values.returns |= !way->is_tail_call;
	if (!site.name ||
	    (maker->debug_functions.count && !values_read(maker, index, exits->is_go, &values)))
		return error_no_memory(maker->error);
	if (!values.is_instant)
		return span_add(maker, site, exits, &values);
	if ((!values.returns && !tail_call_mark(&values.at_entry, maker->object)) ||
	    !value_list_store(&values.at_entry, maker->object, NULL, &site))
		return error_no_memory(maker->error);
	return object_add_site(maker->object, &site, maker->error);
}

static int compare_to_match(const void *key, const void *item)
{
	return compare_offsets(key, &((const struct function_match *)item)->symbol->address);
}

static bool is_matched(void *context, uint64_t function)
{
	const struct maker *maker = context;

	return bsearch(&function, maker->matches->list.items, maker->matches->list.count,
		       sizeof(struct function_match), compare_to_match);
}

static int function_add(struct maker *maker, size_t index)
{
	const struct function_match *match = &maker->matches->list.items[index];
	char name[OBJECT_MAX_TEXT];
	struct function_exits exits;
	const char *refusal = function_exits_find(&maker->exit_finder, match->symbol, &exits);
	int result = 0;

	demangle_function(match->symbol->name, match->with_parameters, name, sizeof(name));
	if (!refusal && begins_with_span(maker, match->symbol->address, exits.entry))
		refusal = "it begins with a span of its own: record that one";
	if (!refusal)
		result = tail_calls_follow(&maker->exit_finder, &maker->references, &exits,
					   is_matched, maker)
				 ? sites_add(maker, index, name, &exits)
				 : error_no_memory(maker->error);
	else if (maker->matches->shows_all_refusals || maker->refused++ < MOST_REFUSALS_SHOWN)
		warnings_add(maker->warnings, "function %.200s in %s is not traced: %s", name,
			     maker->object->path, refusal);
	free(exits.list.items);
	return result;
}

/* DWARF can be gigabytes, so it is read only for --args. */
static bool debug_functions_find(struct maker *maker)
{
	bool has_args = false;

	ARRAY_EACH(match, maker->matches->list)
		has_args |= match->pattern->args.count > 0;
	if (!has_args)
		return true;
	ARRAY_EACH(match, maker->matches->list)
		if (!ARRAY_PUSH(maker->debug_functions,
				(struct debug_function){ .address = match->symbol->address }))
			return false;
	debug_info_open(&maker->debug_info, maker->file);
	debug_info_find(&maker->debug_info, maker->debug_functions.items,
			maker->debug_functions.count);
	return true;
}

int function_sites_add(struct object *object, const struct function_matches *matches,
		       const struct warnings *warnings, struct traceprobe_error *error)
{
	struct maker maker = { object,	 matches->file, matches,
			       warnings, error,		.references.file = matches->file };
	const struct function_match *list = matches->list.items;
	int result = 0;

	if (!exit_finder_open(&maker.exit_finder, maker.file, &matches->symbols) ||
	    !span_begins_gather(&maker) || !debug_functions_find(&maker))
		result = error_no_memory(error);
	for (size_t i = 0; result == 0 && i < matches->list.count; i++)
		if (!i || list[i].symbol->address != list[i - 1].symbol->address)
			result = function_add(&maker, i);
	if (maker.refused > MOST_REFUSALS_SHOWN)
		warnings_add(
			warnings,
			"%zu more functions in %s are not traced: \"list --function\" says why",
			maker.refused - MOST_REFUSALS_SHOWN, object->path);
	exit_finder_close(&maker.exit_finder);
	references_free(&maker.references);
	debug_info_close(&maker.debug_info);
	free(maker.debug_functions.items);
	free(maker.span_begins.items);
	return result;
}
