#include "sites/demangle.h"

#include <setjmp.h>
#include <string.h>

/* Debian keeps it in a folder. Fedora and Arch do not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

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

static bool output_fill(struct output *output, const char *name, int options)
{
	if (setjmp(output->full))
		return false;
	return cplus_demangle_v3_callback(name, options, output_append, output);
}

bool demangle(const char *name, bool with_parameters, char *to, size_t size)
{
	struct output output = { .at = to, .end = to + size };

	if (strncmp(name, "_Z", 2) != 0 ||
	    !output_fill(&output, name, with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0) ||
	    output.at == to)
		return false;
	tags_remove(to);
	return true;
}
