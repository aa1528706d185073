#include "route/pattern.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PID_FIELD "{pid}"
#define ROTATION_FIELD "{rotation}"
#define DIGITS "0123456789"

bool pattern_has_rotation(const char *pattern)
{
	return strstr(pattern, ROTATION_FIELD);
}

static bool skip_field(const char **at, const char *field)
{
	const char *brace = *at + (**at == '$');

	if (strncmp(brace, field, strlen(field)) != 0)
		return false;
	*at = brace + strlen(field);
	return true;
}

bool pattern_expand(const char *pattern, pid_t pid, uint64_t rotation, char *path, size_t size)
{
	size_t used = 0;

	while (*pattern && used < size) {
		if (skip_field(&pattern, PID_FIELD))
			used += (size_t)snprintf(path + used, size - used, "%d", pid);
		else if (skip_field(&pattern, ROTATION_FIELD))
			used += (size_t)snprintf(path + used, size - used, "%" PRIu64, rotation);
		else
			path[used++] = *pattern++;
	}
	if (used >= size)
		return false;
	path[used] = '\0';
	return true;
}

char *pattern_glob(const char *pattern)
{
	char *glob = calloc(strlen(pattern) + 1, 2), *at = glob;

	while (glob && *pattern) {
		if (skip_field(&pattern, PID_FIELD) || skip_field(&pattern, ROTATION_FIELD)) {
			at = stpcpy(at, "[0-9]*");
			continue;
		}
		if (strchr("*?[\\", *pattern))
			*at++ = '\\';
		*at++ = *pattern++;
	}
	return glob;
}

/* The digits that follow a field in the pattern are not part of its number. */
static uint64_t take_number(const char **path, const char *pattern)
{
	size_t digits = strspn(*path, DIGITS), later = strspn(pattern, DIGITS);
	uint64_t number = 0;

	for (; digits > later; digits--)
		number = number * 10 + (uint64_t)(*(*path)++ - '0');
	return number;
}

bool pattern_match(const char *pattern, const char *path, pid_t *pid, uint64_t *rotation)
{
	char again[PATH_MAX];

	for (const char *at = pattern, *rest = path; *at && *rest;) {
		if (skip_field(&at, PID_FIELD))
			*pid = (pid_t)take_number(&rest, at);
		else if (skip_field(&at, ROTATION_FIELD))
			*rotation = take_number(&rest, at);
		else
			at++, rest++;
	}
	return pattern_expand(pattern, *pid, *rotation, again, sizeof(again)) &&
	       !strcmp(again, path);
}
