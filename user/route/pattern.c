#include "route/pattern.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PID_FIELD "{pid}"
#define ROTATION_FIELD "{rotation}"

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
