#include "sites/sources.h"

#include <string.h>

#include "sites/functions.h"
#include "sites/gates.h"
#include "sites/notes.h"
#include "sites/stock.h"

static int sources_fill(struct site_sources *sources, const char *const *functions,
			const char *const *function_args, const char *const *descriptions,
			struct traceprobe_error *error)
{
	int result = 0;

	for (; result == 0 && descriptions && *descriptions; descriptions++)
		result = descriptions_add_file(&sources->descriptions, *descriptions, error);
	for (; result == 0 && functions && *functions; functions++)
		result = function_patterns_add(
			&sources->patterns, *functions,
			function_args && *function_args ? *function_args++ : NULL, error);
	return result;
}

struct site_sources *sources_parse(const char *const *functions, const char *const *function_args,
				   const char *const *descriptions, struct traceprobe_error *error)
{
	struct site_sources *sources = calloc(1, sizeof(*sources));

	if (!sources)
		error_no_memory(error);
	else if (sources_fill(sources, functions, function_args, descriptions, error) == 0)
		return sources;
	sources_free(sources);
	return NULL;
}

int sources_verify(struct site_sources *sources, struct traceprobe_error *error)
{
	return function_patterns_verify(&sources->patterns, error);
}

void sources_check(const struct site_sources *sources, const struct warnings *warnings)
{
	ARRAY_EACH(pattern, sources->patterns.list)
		function_pattern_check(pattern, warnings);
}

void sources_free(struct site_sources *sources)
{
	if (!sources)
		return;
	function_patterns_free(&sources->patterns);
	descriptions_free(&sources->descriptions);
	free(sources);
}

static int object_fill(struct object *object, struct elf_file *file, struct site_sources *sources,
		       const struct warnings *warnings, struct traceprobe_error *error)
{
	char interpreter[OBJECT_MAX_TEXT];
	int result;

	object->path = object_copy_text(object, file->path, strlen(file->path));
	if (!object->path)
		return error_no_memory(error);
	if (elf_file_interpreter(file, interpreter, sizeof(interpreter)))
		object->interpreter = object_copy_text(object, interpreter, strlen(interpreter));
	result = notes_read(object, file, warnings, error);
	object->own_site_count = object->sites.count;
	if (result == 0)
		result = stock_read(object, file, &sources->descriptions, warnings, error);
	if (result == 0)
		result = functions_find(object, file, &sources->patterns, warnings, error);
	return result < 0 ? result : gates_find(object, file, error);
}

struct object *object_read(int fd, const char *path, struct site_sources *sources,
			   const struct warnings *warnings, struct traceprobe_error *error)
{
	struct elf_file file;
	struct object *object;

	if (elf_file_open(&file, fd, path, error) < 0)
		return NULL;
	object = calloc(1, sizeof(*object));
	if ((object ? object_fill(object, &file, sources, warnings, error)
		    : error_no_memory(error)) < 0) {
		object_free(object);
		object = NULL;
	}
	elf_file_close(&file);
	return object;
}
