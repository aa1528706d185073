#include "sites/function_pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "sites/name_marks.h"

static char *trimmed_copy(const char *text, size_t size)
{
	while (size && isspace((unsigned char)*text))
		text++, size--;
	while (size && isspace((unsigned char)text[size - 1]))
		size--;
	return strndup(text, size);
}

/*
 * The first colon that is not half of C++'s "::" or part of a class such as [[:digit:]].
 * One after a brace or an angle bracket is in a name, such as Rust's "{shim:vtable#0}".
 */
static const char *separator_find(const char *text)
{
	for (const char *at = text; *(at += strcspn(at, ":{<")) == ':'; at += strspn(at, ":"))
		if (at[1] != ':' && at[1] != ']' && (at == text || at[-1] != '['))
			return at;
	return NULL;
}

static int pattern_parse(struct function_pattern *pattern, const char *text,
			 struct traceprobe_error *error)
{
	const char *colon;
	struct stat status;

	pattern->glob = pattern->text = trimmed_copy(text, strlen(text));
	if (!pattern->text)
		return error_no_memory(error);
	colon = separator_find(pattern->text);
	if (colon) {
		pattern->glob = colon + 1 + strspn(colon + 1, " \t");
		pattern->file = trimmed_copy(pattern->text, (size_t)(colon - pattern->text));
		if (!pattern->file)
			return error_no_memory(error);
	}
	if (!*pattern->glob || (pattern->file && !*pattern->file))
		return error_usage(error,
				   "\"%s\" is not a function pattern: write GLOB or FILE:GLOB, "
				   "such as \"libz:deflate*\"",
				   text);
	if (pattern->file && strchr(pattern->file, '/') && stat(pattern->file, &status) == 0) {
		pattern->device = status.st_dev;
		pattern->inode = status.st_ino;
	}
	return 0;
}

int function_patterns_add(struct function_patterns *patterns, const char *text, const char *args,
			  struct traceprobe_error *error)
{
	struct function_pattern *pattern;

	if (patterns->list.count == FUNCTION_PATTERN_MAX_COUNT ||
	    strlen(text) >= FUNCTION_PATTERN_MAX_SIZE)
		return error_usage(error,
				   "there may be %d function patterns, each shorter than %d bytes: "
				   "use wildcards",
				   FUNCTION_PATTERN_MAX_COUNT, FUNCTION_PATTERN_MAX_SIZE);
	if (!ARRAY_PUSH(patterns->list, (struct function_pattern){ 0 }))
		return error_no_memory(error);
	pattern = &patterns->list.items[patterns->list.count - 1];
	return pattern_parse(pattern, text, error)
		       ?: function_args_parse(&pattern->args, args ?: "", error);
}

void function_patterns_free(struct function_patterns *patterns)
{
	ARRAY_EACH(pattern, patterns->list) {
		free(pattern->text);
		free(pattern->file);
		function_args_free(&pattern->args);
	}
	free(patterns->list.items);
}

int function_patterns_verify(struct function_patterns *patterns, struct traceprobe_error *error)
{
	patterns->are_verified = true;
	ARRAY_EACH(pattern, patterns->list)
		ARRAY_EACH(arg, pattern->args) {
			if (!arg->fault.errnum || arg->was_found)
				continue;
			arg->was_fault_shown = true;
			return error_usage(error, "%s", arg->fault.message);
		}
	return 0;
}

void function_patterns_show_faults(struct function_patterns *patterns,
				   const struct warnings *warnings)
{
	ARRAY_EACH(pattern, patterns->list)
		ARRAY_EACH(arg, pattern->args) {
			if (!arg->fault.errnum || arg->was_fault_shown ||
			    !(arg->was_found || patterns->are_verified))
				continue;
			arg->was_fault_shown = true;
			warnings_add(warnings, "%s", arg->fault.message);
		}
}

/* Tries the text whole, and then up to each dot. Names such as "operator[]" are no globs. */
static bool stem_matches(const char *glob, const char *text, bool (*may_drop)(const char *rest))
{
	char stem[FUNCTION_PATTERN_MAX_SIZE];
	char *dot;

	if (!strcmp(glob, text) || fnmatch(glob, text, 0) == 0)
		return true;
	if (!strchr(text, '.'))
		return false;
	snprintf(stem, sizeof(stem), "%s", text);
	while ((dot = strrchr(stem, '.'))) {
		*dot = '\0';
		if (may_drop(text + (dot - stem)) &&
		    (!strcmp(glob, stem) || fnmatch(glob, stem, 0) == 0))
			return true;
	}
	return false;
}

static bool is_version(const char *rest)
{
	return isdigit((unsigned char)rest[1]) || !strncmp(rest, ".so", 3);
}

static bool is_copy_mark(const char *rest)
{
	return name_mark_begins(rest, MARK_WHOLE);
}

bool function_pattern_covers_file(const struct function_pattern *pattern, const char *path,
				  const struct stat *status)
{
	if (!pattern->file ||
	    (pattern->inode == status->st_ino && pattern->device == status->st_dev))
		return true;
	return stem_matches(pattern->file, strchr(pattern->file, '/') ? path : basename(path),
			    is_version);
}

bool function_pattern_covers_name(const struct function_pattern *pattern, const char *name)
{
	return stem_matches(pattern->glob, name, is_copy_mark);
}

void function_pattern_check(const struct function_pattern *pattern, const struct warnings *warnings)
{
	if (pattern->has_matched)
		return;
	if (pattern->file && !pattern->has_met_file)
		warnings_add(warnings,
			     "no function matches \"%s\": the target has loaded no file \"%s\"; "
			     "name one from its /proc/PID/maps",
			     pattern->text, pattern->file);
	else if (*pattern->stripped)
		warnings_add(warnings,
			     "no function matches \"%s\": %s is stripped, so only the functions "
			     "that it exports have names; install its debug symbols",
			     pattern->text, pattern->stripped);
	else
		warnings_add(warnings,
			     "no function matches \"%s\": check the name with \"nm -C\"; a "
			     "function that is always inlined has none",
			     pattern->text);
}
