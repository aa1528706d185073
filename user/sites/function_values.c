#include "sites/function_values.h"

#include <dwarf.h>
#include <stdio.h>
#include <sys/param.h>

#include "support/text.h"

#define MOST_WARNINGS 5 /* for one argument */
#define MOST_WORDS 32
#define LISTED_SIZE 700

/* A value, and what comes after it, which is its length if its type is chars. */
struct selection {
	struct location location, next;
};

struct reading {
	struct operand operand, length;
	bool has_length;
};

struct field_search {
	struct traceprobe_text name;
	struct field found, next;
};

/* The types that hold text as an address and a length. */
static const struct {
	const char *name, *address, *length;
} string_types[] = {
	{ "string", "str", "len" },
	{ "&str", "data_ptr", "length" },
	{ "basic_string<char,", "_M_dataplus", "_M_string_length" },
	{ "basic_string_view<char,", "_M_str", "_M_len" },
	{ "basic_string_view<char,", "__data_", "__size_" },
};

static void name_list(char *list, const char *name)
{
	size_t used = strlen(list);

	if (!name || !*name || strstr(list, "..."))
		return;
	snprintf(list + used, LISTED_SIZE - used, "%s%s", used ? ", " : "",
		 used + strnlen(name, LISTED_SIZE) + sizeof(", , ...") < LISTED_SIZE ? name
										     : "...");
}

static bool field_list(void *list, struct field *field)
{
	name_list(list, field->name);
	return false;
}

static bool field_match(void *context, struct field *field)
{
	struct field_search *search = context;

	if (search->found.name)
		search->next = *field;
	else if (field->name && text_equal(search->name, text_of(field->name)))
		search->found = *field;
	return search->next.type.addr;
}

static int field_select(const struct function_values *values, struct selection *selection,
			struct traceprobe_text name, struct traceprobe_error *fault)
{
	struct location *location = &selection->location;
	struct field_search search = { .name = name };
	Dwarf_Die *type = &location->type;
	char listed[LISTED_SIZE] = "";

	if (!type->addr)
		return error_usage(fault,
				   "no debug information gives its type, so it has no fields");
	for (int i = 0; i < OPERAND_MAX_LOADS && type_is_pointer(type); i++) {
		location_follow(location);
		if (!type_of(type, type))
			return error_usage(fault, "a pointer to void has no fields");
	}
	if (!type_has_fields(type))
		return error_usage(fault, "%.100s has no fields",
				   dwarf_diename(type) ?: "an array or function");
	if (!type_complete(type, values->definitions))
		return error_usage(fault, "the debug information does not define %.100s",
				   die_name(type));
	type_walk(type, field_match, &search);
	if (!search.found.name) {
		type_walk(type, field_list, listed);
		return error_usage(fault, "%.100s has no field \"%.*s\" (it has: %s)",
				   dwarf_diename(type) ?: "the struct", (int)MIN(name.size, 100),
				   name.data, listed);
	}
	selection->next = search.next.type.addr ? *location : (struct location){ 0 };
	location_enter(&selection->next, &search.next);
	location_enter(location, &search.found);
	return 0;
}

static int path_select(const struct function_values *values, struct selection *selection,
		       const char *path, struct traceprobe_error *fault)
{
	int result = 0;

	while (result == 0 && *path) {
		struct traceprobe_text name = { path, strcspn(path, ".") };

		result = field_select(values, selection, name, fault);
		path += name.size + (path[name.size] == '.');
	}
	return result;
}

/* The N of "argN", or -1. */
static int word_number(struct traceprobe_text name)
{
	char numbered[16];

	for (int i = 0; i < MOST_WORDS; i++) {
		snprintf(numbered, sizeof(numbered), "arg%d", i);
		if (text_equal(name, text_of(numbered)))
			return i;
	}
	return -1;
}

static int variable_select(const struct parameters *parameters, struct selection *selection,
			   struct traceprobe_text name, struct traceprobe_error *fault)
{
	char listed[LISTED_SIZE] = "";
	int word = word_number(name);

	if (text_equal(name, TEXT("ret"))) {
		selection->location = parameters->result;
		return parameters->has_result ? 0 : error_usage(fault, "it returns nothing");
	}
	if (word >= 0) {
		*selection = (struct selection){ parameters_word(parameters, (size_t)word),
						 parameters_word(parameters, (size_t)word + 1) };
		return 0;
	}
	for (size_t i = 0; i < parameters->count; i++) {
		name_list(listed, parameters->list[i].name);
		if (!text_equal(name, text_of(parameters->list[i].name)))
			continue;
		selection->location = parameters->list[i].location;
		if (i + 1 < parameters->count)
			selection->next = parameters->list[i + 1].location;
		return 0;
	}
	if (!parameters->has_debug_info)
		return error_usage(
			fault, "it has no debug information, so its parameters have no names: "
			       "build it with -g, install its debug symbols, or use arg0, arg1...");
	return error_usage(fault, "it has no parameter \"%.*s\" (it has: %s)",
			   (int)MIN(name.size, 100), name.data, *listed ? listed : "none");
}

/* With no type, it is a signed word. 0 if it is no number or pointer. */
static uint8_t value_type(struct location *location)
{
	return location->type.addr ? type_value(&location->type) : TRACEPROBE_VALUE_SIGNED + 3;
}

static bool counted_text_read(struct selection *text, struct location *length,
			      struct reading *reading)
{
	uint8_t length_type = value_type(length);

	if (!length->piece_count && !length->type.addr)
		return false;
	reading->has_length = true;
	reading->length = location_read(length, length_type);
	reading->operand = location_read(&text->location, TRACEPROBE_VALUE_STRING);
	return length_type && length_type < TRACEPROBE_VALUE_BOOL;
}

static bool string_type_read(const struct function_values *values, struct location location,
			     struct reading *reading)
{
	Dwarf_Die type = location.type;
	struct traceprobe_error fault;

	if (type_is_pointer(&type) &&
	    (dwarf_tag(&type) == DW_TAG_pointer_type || !type_of(&location.type, &type)))
		return false;
	for (size_t i = 0; i < COUNT_OF(string_types); i++) {
		struct selection address = { .location = location },
				 length = { .location = location };

		if (text_begins(text_of(die_name(&type)), text_of(string_types[i].name)) &&
		    path_select(values, &address, string_types[i].address, &fault) == 0 &&
		    path_select(values, &length, string_types[i].length, &fault) == 0)
			return counted_text_read(&address, &length.location, reading);
	}
	return false;
}

static int selection_read(const struct function_values *values, const struct function_arg *arg,
			  struct selection *selection, struct reading *reading,
			  struct traceprobe_error *fault)
{
	struct location *location = &selection->location;
	bool wants_text = arg->type >= DESCRIBED_STRING;
	bool may_be_text = location->type.addr && (wants_text || !(arg->type || arg->sized_type));
	uint8_t found = value_type(location), type;
	char listed[LISTED_SIZE] = "";

	if (may_be_text && string_type_read(values, *location, reading))
		return 0;
	if (may_be_text && dwarf_tag(&location->type) == DW_TAG_array_type &&
	    (arg->type == DESCRIBED_STRING || type_is_text(&location->type))) {
		reading->operand = location_read_array(location);
		return 0;
	}
	if (!found && type_has_fields(&location->type))
		type_walk(&location->type, field_list, listed);
	if (!found)
		return error_usage(fault, "it is no number or string%s%s%s",
				   *listed ? ": name one of its fields (it has: " : "", listed,
				   *listed ? ")" : "");
	if (may_be_text && type_is_text(&location->type))
		found = TRACEPROBE_VALUE_STRING;
	type = arg->sized_type ?: described_type_apply(arg->type, found);
	if (arg->type >= DESCRIBED_POINTER && type < TRACEPROBE_VALUE_POINTER)
		return error_usage(fault, "it is too small to be an address");
	if (arg->type == DESCRIBED_CHARS)
		return counted_text_read(selection, &selection->next, reading)
			       ? 0
			       : error_usage(fault,
					     "chars takes a length, and no integer follows it");
	if (arg->sized_type && location->type.addr &&
	    TRACEPROBE_VALUE_SIZE(type) > TRACEPROBE_VALUE_SIZE(found))
		return error_usage(fault, "it is smaller than that type");
	reading->operand = location_read(location, type);
	return 0;
}

static bool list_has(const struct value_list *list, const char *key)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->values[i].key, key))
			return true;
	return false;
}

static bool is_lost(const struct operand *operand, uint32_t registers)
{
	return operand->mode == OPERAND_UNREADABLE ||
	       (operand->mode == OPERAND_REGISTER && registers >> operand->base & 1);
}

/* Returns 0, a fault, or -ENOMEM. */
static int reading_add(struct function_values *values, struct function_arg *arg, const char *key,
		       bool is_result, struct reading *reading, struct traceprobe_error *fault)
{
	const struct value_list *entry = &values->at_entry, *exit = &values->at_return;
	uint32_t lost = is_result ? 0 : values->registers_lost;

	if (list_has(entry, key) || list_has(exit, key) || (is_result && !values->returns))
		return 0;
	if (entry->count + entry->length_count + exit->count + exit->length_count +
		    reading->has_length >=
	    FUNCTION_MAX_ARGS)
		return error_usage(fault,
				   "there is room for %d values, a string's length among them, so "
				   "\"%.100s\" is left out",
				   FUNCTION_MAX_ARGS, key);
	if (is_lost(&reading->operand, lost) ||
	    (reading->has_length && is_lost(&reading->length, lost)))
		reading->operand.mode = OPERAND_UNREADABLE;
	if (reading->operand.mode == OPERAND_UNREADABLE && arg->unreadable_count++ < MOST_WARNINGS)
		warnings_add(values->warnings,
			     "\"%.100s\" of function %.200s is \"<unreadable>\": it is in a vector "
			     "register, optimised out, or behind more than %d pointers",
			     key, values->name, OPERAND_MAX_LOADS);
	return value_list_add(is_result && !values->is_instant ? &values->at_return
							       : &values->at_entry,
			      values->object, text_of(key), reading->operand,
			      reading->has_length ? &reading->length : NULL)
		       ? 0
		       : -ENOMEM;
}

static int named_add(struct function_values *values, const struct parameters *parameters,
		     struct function_arg *arg, struct traceprobe_error *fault)
{
	struct traceprobe_text variable = { arg->value, strcspn(arg->value, ".") };
	const char *path = arg->value + variable.size;
	struct selection selection = { 0 };
	struct reading reading = { 0 };
	int result = variable_select(parameters, &selection, variable, fault);

	result = result ?: path_select(values, &selection, path + (*path == '.'), fault);
	if (result < 0)
		return result;
	result = selection_read(values, arg, &selection, &reading, fault);
	/* A word of a struct is still a word, as it is with no debug information. */
	if (result < 0 && !*path && word_number(variable) >= 0 && selection.location.type.addr &&
	    type_has_fields(&selection.location.type)) {
		selection.location.type.addr = NULL;
		result = selection_read(values, arg, &selection, &reading, fault);
	}
	result = result
			 ?: reading_add(values, arg, arg->key, text_equal(variable, TEXT("ret")),
					&reading, fault);
	arg->was_found |= result == 0;
	return result;
}

static int all_add(struct function_values *values, const struct parameters *parameters,
		   struct function_arg *arg, struct traceprobe_error *fault)
{
	int result = 0;

	if (!parameters->has_debug_info)
		return variable_select(parameters, &(struct selection){ 0 }, TEXT("*"), fault);
	arg->was_found = true;
	for (size_t i = 0; result == 0 && i < parameters->count; i++) {
		const struct parameter *parameter = &parameters->list[i];
		struct selection selection = { .location = parameter->location };
		struct reading reading = { 0 };

		if (*parameter->name &&
		    strnlen(parameter->name, OBJECT_MAX_TEXT) < OBJECT_MAX_TEXT &&
		    selection_read(values, arg, &selection, &reading, fault) == 0 &&
		    reading.operand.type != TRACEPROBE_VALUE_POINTER)
			result = reading_add(values, arg, parameter->name, false, &reading, fault);
	}
	return result;
}

/* False if memory ran out. */
static bool arg_add(struct function_values *values, const struct parameters *parameters,
		    struct function_arg *arg)
{
	struct traceprobe_error fault;
	int result = (arg->key ? named_add : all_add)(values, parameters, arg, &fault);

	if (result == -EINVAL && !arg->fault.errnum)
		error_usage(&arg->fault, "cannot record \"%.100s\" of function %.200s: %s",
			    arg->text, values->name, fault.message);
	return result != -ENOMEM;
}

/* Those that are named come before "*", which takes what keys and room are left. */
bool function_values_add(struct function_values *values, const struct parameters *parameters,
			 function_arg_list *args)
{
	ARRAY_EACH(arg, *args)
		if (arg->key && !arg_add(values, parameters, arg))
			return false;
	ARRAY_EACH(arg, *args)
		if (!arg->key && !arg_add(values, parameters, arg))
			return false;
	return true;
}
