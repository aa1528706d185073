#include "sites/functions.h"

#include <stdio.h>
#include <string.h>

#include "sites/demangle.h"
#include "sites/function_sites.h"

static const char *name_shown(const struct function_match *match,
			      char buffer[static OBJECT_MAX_TEXT])
{
	demangle_function(match->symbol->name, match->with_parameters, buffer, OBJECT_MAX_TEXT);
	return buffer;
}

/* A name with a version is there without it too. */
static bool is_function(const struct symbol *symbol)
{
	return (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) &&
	       !symbol_is_cold(symbol) && !strchr(symbol->name, '@');
}

/* A parenthesis may open the parameters, or be part of a name such as "operator()". */
static bool pattern_covers(const struct function_pattern *pattern, struct function_match *match)
{
	char name[OBJECT_MAX_TEXT];

	/* "*Map*" should not find a function by the mangled types of its parameters. */
	if (function_pattern_covers_name(pattern, name_shown(match, name)) ||
	    (is_mangled(pattern->glob) &&
	     function_pattern_covers_name(pattern, match->symbol->name)))
		return true;
	match->with_parameters = strchr(pattern->glob, '(');
	return match->with_parameters &&
	       function_pattern_covers_name(pattern, name_shown(match, name));
}

static int pattern_match(struct function_matches *matches, struct function_pattern *pattern,
			 const struct warnings *warnings, struct traceprobe_error *error)
{
	size_t before = matches->list.count, functions = 0;

	if (matches->symbols.is_stripped && !*pattern->stripped &&
	    (pattern->file || !pattern->has_met_file))
		snprintf(pattern->stripped, sizeof(pattern->stripped), "%s", matches->file->path);
	pattern->has_met_file = true;
	ARRAY_EACH(symbol, matches->symbols.list) {
		struct function_match match = { symbol, pattern, false };

		if (!is_function(symbol) || !pattern_covers(pattern, &match))
			continue;
		functions += matches->list.count == before ||
			     matches->list.items[matches->list.count - 1].symbol->address !=
				     symbol->address;
		if (!ARRAY_PUSH(matches->list, match))
			return error_no_memory(error);
	}
	pattern->has_matched |= functions > 0;
	if (functions <= FUNCTIONS_MAX_MATCHES)
		return 0;
	matches->list.count = before;
	warnings_add(
		warnings,
		"\"%s\" matches %zu functions in %s and the limit is %d, so they are left out: use "
		"a narrower pattern",
		pattern->text, functions, matches->file->path, FUNCTIONS_MAX_MATCHES);
	return 0;
}

/* Of the names of one function, the plainest comes first: "malloc" before "__libc_malloc". */
static int compare_matches(const void *left, const void *right)
{
	const struct symbol *a = ((const struct function_match *)left)->symbol,
			    *b = ((const struct function_match *)right)->symbol;
	const uint64_t keys[][2] = {
		{ a->address, b->address },
		{ b->size, a->size },
		{ strspn(a->name, "_"), strspn(b->name, "_") },
		{ strlen(a->name), strlen(b->name) },
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return strcmp(a->name, b->name);
}

int functions_find(struct object *object, const struct elf_file *file,
		   struct function_patterns *patterns, const struct warnings *warnings,
		   struct traceprobe_error *error)
{
	struct function_matches matches = { file,
					    .shows_all_refusals = patterns->shows_all_refusals };
	bool has_symbols = false;
	struct stat status;
	int result = 0;

	if (!patterns->list.count || fstat(file->fd, &status) < 0)
		return 0;
	ARRAY_EACH(pattern, patterns->list) {
		if (result < 0 || !function_pattern_covers_file(pattern, object->path, &status))
			continue;
		result = has_symbols ? 0 : symbols_read(&matches.symbols, file, error);
		has_symbols = true;
		result = result ?: pattern_match(&matches, pattern, warnings, error);
	}
	if (result == 0 && matches.list.count) {
		qsort(matches.list.items, matches.list.count, sizeof(*matches.list.items),
		      compare_matches);
		result = function_sites_add(object, &matches, warnings, error);
		function_patterns_show_faults(patterns, warnings);
	}
	symbols_free(&matches.symbols);
	free(matches.list.items);
	return result;
}
