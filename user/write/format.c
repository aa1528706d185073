#include "write/format.h"

#include <string.h>
#include <strings.h>

#include "support/array.h"
#include "support/error.h"
#include "write/ctf.h"
#include "write/json.h"
#include "write/perfetto.h"
#include "write/text.h"
#include "write/tpr.h"

/* The first is the default. */
static const struct format formats[] = {
	{ "json", ".json", .can_gzip = true, .open = json_sink_open },
	{ "tpr", ".tpr", .open = tpr_sink_open },
	{ "perfetto", ".pftrace", .can_gzip = true, .open = perfetto_sink_open },
	{ "ctf", ".ctf", .is_folder = true, .open = ctf_sink_open },
	{ "text", ".txt", .can_gzip = true, .open = text_sink_open },
	{ "ndjson", ".ndjson", .can_gzip = true, .open = ndjson_sink_open },
};

static bool ends_in(const char *path, size_t size, const char *extension)
{
	size_t length = strlen(extension);

	return size >= length && !strncasecmp(path + size - length, extension, length);
}

static const struct format *find_by_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (!strcasecmp(name, formats[i].name))
			return &formats[i];
	return NULL;
}

static const struct format *find_by_extension(const char *path, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (ends_in(path, size, formats[i].extension))
			return &formats[i];
	return &formats[0];
}

const struct format *format_choose(const char *name, const char *path, bool *gzip,
				   struct traceprobe_error *error)
{
	size_t size = path ? strlen(path) : 0;
	const struct format *format;

	/* A shell completes a folder's name with a slash. */
	while (size && path[size - 1] == '/')
		size--;
	*gzip = ends_in(path, size, ".gz");
	if (*gzip)
		size -= strlen(".gz");

	format = name ? find_by_name(name) : find_by_extension(path, size);
	if (!format) {
		error_usage(
			error,
			"unknown format \"%s\" (there are: json, tpr, perfetto, ctf, text, ndjson)",
			name);
		return NULL;
	}
	if (*gzip && !format->can_gzip) {
		error_usage(error, "%s: the %s format cannot be gzipped; leave out \".gz\"", path,
			    format->name);
		return NULL;
	}
	return format;
}
