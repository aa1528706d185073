#include "sites/wishes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static char *trimmed_copy(const char *text, size_t size)
{
	while (size && isspace((unsigned char)*text))
		text++, size--;
	while (size && isspace((unsigned char)text[size - 1]))
		size--;
	return strndup(text, size);
}

/* The first colon that is not half of C++'s "::" or part of a class such as [[:digit:]]. */
static const char *separator_find(const char *text)
{
	for (const char *at = text; (at = strchr(at, ':')); at += strspn(at, ":"))
		if (at[1] != ':' && at[1] != ']' && (at == text || at[-1] != '['))
			return at;
	return NULL;
}

static int wish_parse(struct wish *wish, const char *text, struct traceprobe_error *error)
{
	const char *colon;
	struct stat status;

	wish->glob = wish->text = trimmed_copy(text, strlen(text));
	if (!wish->text)
		return error_no_memory(error);
	colon = separator_find(wish->text);
	if (colon) {
		wish->glob = colon + 1 + strspn(colon + 1, " \t");
		wish->file = trimmed_copy(wish->text, (size_t)(colon - wish->text));
		if (!wish->file)
			return error_no_memory(error);
	}
	if (!*wish->glob || (wish->file && !*wish->file))
		return error_usage(error,
				   "\"%s\" is not a function pattern: write GLOB or FILE:GLOB, "
				   "such as \"libz:deflate*\"",
				   text);
	if (wish->file && strchr(wish->file, '/') && stat(wish->file, &status) == 0) {
		wish->device = status.st_dev;
		wish->inode = status.st_ino;
	}
	return 0;
}

int wishes_add(wish_list *wishes, const char *text, struct traceprobe_error *error)
{
	if (wishes->count == WISH_MAX_COUNT || strlen(text) >= WISH_MAX_SIZE)
		return error_usage(error,
				   "there may be %d function patterns, each shorter than %d bytes: "
				   "use wildcards",
				   WISH_MAX_COUNT, WISH_MAX_SIZE);
	if (!ARRAY_PUSH(*wishes, (struct wish){ 0 }))
		return error_no_memory(error);
	return wish_parse(&wishes->items[wishes->count - 1], text, error);
}

void wishes_free(wish_list *wishes)
{
	ARRAY_EACH(wish, *wishes) {
		free(wish->text);
		free(wish->file);
	}
	free(wishes->items);
}

/* Tries the text whole, and then up to each dot. Names such as "operator[]" are no globs. */
static bool stem_matches(const char *glob, const char *text, bool (*may_drop)(const char *rest))
{
	char stem[WISH_MAX_SIZE];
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
	static const char *const marks[] = { ".constprop.", ".isra.",	".lto_priv.",
					     ".llvm.",	    ".__uniq.", ".localalias" };

	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (!strncmp(rest, marks[i], strlen(marks[i])))
			return true;
	return false;
}

bool wish_covers_file(const struct wish *wish, const char *path, const struct stat *status)
{
	if (!wish->file || (wish->inode == status->st_ino && wish->device == status->st_dev))
		return true;
	return stem_matches(wish->file, strchr(wish->file, '/') ? path : basename(path),
			    is_version);
}

bool wish_covers_name(const struct wish *wish, const char *name)
{
	return stem_matches(wish->glob, name, is_copy_mark);
}

void wish_check(const struct wish *wish, const struct warnings *warnings)
{
	if (wish->has_matched)
		return;
	if (wish->file && !wish->has_met_file)
		warnings_add(warnings,
			     "no function matches \"%s\": the target has loaded no file \"%s\"; "
			     "name one from its /proc/PID/maps",
			     wish->text, wish->file);
	else if (*wish->stripped)
		warnings_add(warnings,
			     "no function matches \"%s\": %s is stripped, so only the functions "
			     "that it exports have names; install its debug symbols",
			     wish->text, wish->stripped);
	else
		warnings_add(warnings,
			     "no function matches \"%s\": check the name with \"nm -C\"; a "
			     "function that is always inlined has none",
			     wish->text);
}
