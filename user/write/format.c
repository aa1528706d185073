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

#define LINES .can_gzip = true, .is_text = true, .is_lines = true
#define LINES_HINT "to read it, run: less FILE"

/* The first is the default. */
static const struct format formats[] = {
	{ { "json", ".json", "open it at https://ui.perfetto.dev, or run: traceprobe report FILE" },
	  .can_gzip = true,
	  .is_text = true,
	  .open = json_sink_open },
	{ { "tpr", ".tpr", "to view it, run: traceprobe convert FILE -o trace.json" },
	  .takes_records = true,
	  .open = tpr_sink_open },
	{ { "perfetto", ".pftrace", "open it at https://ui.perfetto.dev" },
	  .can_gzip = true,
	  .open = perfetto_sink_open },
	{ { "ctf", ".ctf", "open it in Trace Compass, or run: babeltrace2 FILE" },
	  .is_folder = true,
	  .open = ctf_sink_open },
	{ { "text", ".txt", LINES_HINT }, LINES, .open = text_sink_open },
	{ { "ndjson", ".ndjson", LINES_HINT }, LINES, .open = ndjson_sink_open },
};

static bool ends_in(const char *path, size_t size, const char *extension)
{
	size_t length = strlen(extension);

	return size >= length && !strncasecmp(path + size - length, extension, length);
}

static const struct format *find(const char *name, const char *path, bool *gzip)
{
	size_t size = path ? strlen(path) : 0;

	/* A shell completes a folder's name with a slash. */
	while (size && path[size - 1] == '/')
		size--;
	*gzip = ends_in(path, size, ".gz");
	if (*gzip)
		size -= strlen(".gz");
	for (const struct format *each = formats; each < formats + COUNT_OF(formats); each++)
		if (name ? !strcasecmp(name, each->about.name)
			 : ends_in(path, size, each->about.extension))
			return each;
	return NULL;
}

const struct traceprobe_format *traceprobe_format_find(const char *name, const char *path)
{
	const struct format *format = find(name, path, &(bool){ false });

	return format ? &format->about : NULL;
}

const struct format *format_choose(const char *name, const char *path, bool *gzip,
				   struct traceprobe_error *error)
{
	const struct format *format = find(name, path, gzip) ?: name ? NULL : formats;

	if (!format) {
		error_usage(
			error,
			"unknown format \"%s\" (there are: json, tpr, perfetto, ctf, text, ndjson)",
			name);
		return NULL;
	}
	if (*gzip && !format->can_gzip) {
		error_usage(error, "%s: the %s format cannot be gzipped; leave out \".gz\"", path,
			    format->about.name);
		return NULL;
	}
	return format;
}
