#include "sites/functions.h"
#include "sites/gates.h"
#include "sites/notes.h"
#include "sites/sources.h"
#include "sites/stock.h"
#include "support/text.h"

void *object_allocate(struct object *object, size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	if (memory && ARRAY_PUSH(object->allocations, memory))
		return memory;
	free(memory);
	return NULL;
}

char *object_copy_text(struct object *object, const char *text, size_t size)
{
	char *copy = object_allocate(object, size + 1);

	return copy ? memcpy(copy, text, size) : NULL;
}

int object_add_site(struct object *object, const struct site *site, struct traceprobe_error *error)
{
	if (object->sites.count >= OBJECT_MAX_SITES)
		return error_system(error, E2BIG,
				    "%s has more than %d probe sites: build some of it with "
				    "TRACEPROBE_DISABLE",
				    object->path, OBJECT_MAX_SITES);
	return ARRAY_PUSH(object->sites, *site) ? 0 : error_no_memory(error);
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
		result = functions_find(object, file, &sources->wishes, warnings, error);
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

void object_free(struct object *object)
{
	if (!object)
		return;
	ARRAY_EACH(allocation, object->allocations)
		free(*allocation);
	free(object->allocations.items);
	free(object->sites.items);
	free(object->gates.items);
	free(object);
}
