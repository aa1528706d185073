#include "sites/function_args.h"

#include <ctype.h>
#include <string.h>

#include "sites/shape.h"
#include "support/cleanup.h"

#define SPACES " \t\r\n"

static char *trim(char *text)
{
	size_t size = strlen(text);

	while (size && strchr(SPACES, text[size - 1]))
		text[--size] = '\0';
	return text + strspn(text, SPACES);
}

static bool is_name_byte(unsigned char byte)
{
	return isalnum(byte) || byte == '_' || byte == '$' || byte >= 0x80;
}

/* Rewrites "a->b . c" as "a.b.c": a field is found through a pointer either way, as in gdb. */
static bool path_normalize(char *path)
{
	for (const char *from = path;;) {
		from += strspn(from, SPACES);
		if (!is_name_byte((unsigned char)*from))
			return false;
		while (is_name_byte((unsigned char)*from))
			*path++ = *from++;
		from += strspn(from, SPACES);
		if (!*from) {
			*path = '\0';
			return true;
		}
		if (*from != '.' && strncmp(from, "->", 2) != 0)
			return false;
		from += *from == '.' ? 1 : 2;
		*path++ = '.';
	}
}

static bool type_parse(struct function_arg *arg, const char *name)
{
	uint8_t sized = shape_type_code(name);

	arg->type = described_type_code(name);
	arg->sized_type = sized < TRACEPROBE_VALUE_BOOL ? sized : 0;
	return arg->type || arg->sized_type;
}

/* Cuts `item` to pieces. */
static int arg_parse(struct function_arg *arg, char *item, struct traceprobe_error *error)
{
	char *equals = strchr(item, '='), *value = equals ? equals + 1 : item;
	char *colon = strchr(value, ':');

	arg->text = strdup(item);
	if (!arg->text || !strcmp(item, "*"))
		return arg->text ? 0 : error_no_memory(error);
	if (equals)
		*equals = '\0';
	if (colon)
		*colon = '\0';
	if (colon && !type_parse(arg, trim(colon + 1)))
		return error_usage(error,
				   "\"%.40s\" is no type: use signed, unsigned, bool, pointer, "
				   "string, chars, or a size such as int32",
				   trim(colon + 1));
	arg->key = strdup(trim(item));
	arg->value = strdup(value);
	if (!arg->key || !arg->value)
		return error_no_memory(error);
	if (!*arg->key || !path_normalize(arg->value))
		return error_usage(error,
				   "\"%.100s\" is not an argument: write KEY=VALUE[:TYPE], such as "
				   "\"path=arg0:string\", \"id=request->id\" or \"status=ret\"",
				   arg->text);
	return 0;
}

static int arg_add(function_arg_list *args, char *item, struct traceprobe_error *error)
{
	struct function_arg *added;
	int result;

	if (args->count == FUNCTION_MAX_ARGS)
		return error_usage(error, "a function has %d arguments at most: leave some out",
				   FUNCTION_MAX_ARGS);
	if (!ARRAY_PUSH(*args, (struct function_arg){ 0 }))
		return error_no_memory(error);
	added = &args->items[args->count - 1];
	result = arg_parse(added, item, error);
	for (const struct function_arg *arg = args->items; result == 0 && arg < added; arg++)
		if (arg->key && added->key && !strcmp(arg->key, added->key))
			return error_usage(error,
					   "two arguments have the key \"%.100s\": rename one",
					   arg->key);
	return result;
}

int function_args_parse(function_arg_list *args, const char *text, struct traceprobe_error *error)
{
	AUTO_FREE char *copy = strdup(text);
	int result = 0;

	if (!copy)
		return error_no_memory(error);
	if (strlen(copy) >= FUNCTION_ARGS_MAX_SIZE)
		return error_usage(error, "a function's arguments must be shorter than %d bytes",
				   FUNCTION_ARGS_MAX_SIZE);
	for (char *rest = copy, *item; result == 0 && (item = strsep(&rest, ","));)
		if (*trim(item))
			result = arg_add(args, trim(item), error);
	return result;
}

void function_args_free(function_arg_list *args)
{
	ARRAY_EACH(arg, *args) {
		free(arg->text);
		free(arg->key);
		free(arg->value);
	}
	free(args->items);
}
