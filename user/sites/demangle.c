#include "sites/demangle.h"

#include <setjmp.h>
#include <string.h>

/* Debian keeps it in a folder. Fedora and Arch do not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#define LONGEST_STEM 4096

struct output {
	char *at, *end;
	jmp_buf full;
};

/* A short name can stand for gigabytes. The demangler holds only stack, so we can jump out. */
static void output_append(const char *text, size_t size, void *context)
{
	struct output *output = context;

	if (size >= (size_t)(output->end - output->at))
		longjmp(output->full, 1);
	output->at = mempcpy(output->at, text, size);
	*output->at = '\0';
}

static void tags_remove(char *name)
{
	for (char *end; (name = strstr(name, "[abi:")) && (end = strchr(name, ']'));)
		memmove(name, end + 1, strlen(end + 1) + 1);
}

typedef int demangler_fn(const char *name, int options, demangle_callbackref append, void *context);

static bool output_fill(struct output *output, demangler_fn *demangler, const char *name,
			int options)
{
	if (setjmp(output->full))
		return false;
	return demangler(name, options, output_append, output);
}

static bool demangle_by(demangler_fn *demangler, const char *name, int options, char *to,
			size_t size)
{
	struct output output = { .at = to, .end = to + size };

	return is_mangled(name) && output_fill(&output, demangler, name, options) &&
	       output.at != to;
}

/* Rust comes first, as its older mangling is valid C++ too. */
bool demangle(const char *name, bool with_parameters, char *to, size_t size)
{
	if (demangle_by(rust_demangle_callback, name, 0, to, size))
		return true;
	if (!demangle_by(cplus_demangle_v3_callback, name,
			 with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0, to, size))
		return false;
	tags_remove(to);
	return true;
}

void demangle_function(const char *name, bool with_parameters, char *to, size_t size)
{
	size_t stem_size = strcspn(name, ".");
	char stem[LONGEST_STEM];

	if (demangle_by(rust_demangle_callback, name, 0, to, size))
		return;
	if (is_mangled(name) && stem_size < sizeof(stem)) {
		*(char *)mempcpy(stem, name, stem_size) = '\0';
		if (demangle(stem, with_parameters, to, size)) {
			strncat(to, name + stem_size, size - 1 - strlen(to));
			return;
		}
	}
	*(char *)mempcpy(to, name, strnlen(name, size - 1)) = '\0';
}
