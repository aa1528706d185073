#include "support/options.h"

#include <string.h>
#include <sys/param.h>

#include "support/error.h"

#define LARGEST_STRUCT 4096

static size_t declared_size(const void *theirs)
{
	size_t size = theirs ? *(const size_t *)theirs : 0;

	return size >= sizeof(size_t) && size <= LARGEST_STRUCT ? size : 0;
}

int options_import(void *ours, size_t size, const void *theirs, struct traceprobe_error *error)
{
	size_t given = declared_size(theirs);

	if (!given)
		return error_usage(error, "the options have no size: set .size to their sizeof");
	for (size_t i = size; i < given; i++)
		if (((const char *)theirs)[i])
			return error_usage(error,
					   "an option is newer than libtraceprobe %s: upgrade it",
					   TRACEPROBE_VERSION);
	memset(ours, 0, size);
	memcpy(ours, theirs, MIN(size, given));
	return 0;
}

int options_export(void *theirs, const void *ours, size_t size)
{
	size_t given = declared_size(theirs);

	if (!given)
		return -EINVAL;
	memset(theirs, 0, given);
	memcpy(theirs, ours, MIN(size, given));
	memcpy(theirs, &given, sizeof(given));
	return 0;
}
