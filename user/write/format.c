#include "write/format.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "support/array.h"
#include "support/error.h"
#include "write/ctf.h"
#include "write/json.h"
#include "write/otlp.h"
#include "write/perfetto.h"
#include "write/pprof.h"
#include "write/rows.h"
#include "write/text.h"
#include "write/tpr.h"
#include "write/url.h"

#define FORMAT_NAMES "json, tpr, perfetto, ctf, text, ndjson, pprof, rows, otlp"
#define LINES .can_gzip = true, .is_text = true, .is_lines = true
#define LINES_HINT "to read it, run: less FILE"

/* The first is the default. */
static const struct format formats[] = {
	{ { "json", ".json",
	    .hint = "open it at https://ui.perfetto.dev, or run: traceprobe report FILE" },
	  .can_gzip = true,
	  .is_text = true,
	  .open = json_sink_open },
	{ { "tpr", ".tpr", .hint = "to view it, run: traceprobe convert FILE -o trace.json" },
	  .takes_records = true,
	  .open = tpr_sink_open },
	{ { "perfetto", ".pftrace", .hint = "open it at https://ui.perfetto.dev" },
	  .can_gzip = true,
	  .open = perfetto_sink_open },
	{ { "ctf", ".ctf", .hint = "open it in Trace Compass, or run: babeltrace2 FILE" },
	  .is_folder = true,
	  .open = ctf_sink_open },
	{ { "text", ".txt", .hint = LINES_HINT }, LINES, .open = text_sink_open },
	{ { "ndjson", ".ndjson", .hint = LINES_HINT }, LINES, .open = ndjson_sink_open },
	{ { "pprof", ".pprof", .hint = "to view it, run: go tool pprof -http=: FILE" },
	  .can_gzip = true,
	  .is_gzipped = true,
	  .holds_only = "the stacks of kernel.cpu and kernel.wait",
	  .open = pprof_sink_open },
	{ { "rows", ".rows", .hint = LINES_HINT },
	  LINES,
	  .shows_ids = true,
	  .http = &rows_over_http,
	  .open = rows_sink_open },
	{ { "otlp", ".otlp", .default_target = URL_FROM_ENVIRONMENT },
	  .can_gzip = true,
	  .shows_ids = true,
	  .holds_only = "spans and instants",
	  .http = &otlp_over_http,
	  .open = otlp_sink_open },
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
	bool is_url = path && url_is_named_by(path);
	const struct format *format =
		is_url ? find(name ?: "otlp", NULL, gzip) : find(name, path, gzip);

	if (!name && !format)
		format = formats;
	if (!format) {
		error_usage(error, "unknown format \"%s\" (there are: " FORMAT_NAMES ")", name);
		return NULL;
	}
	if (is_url && !format->http) {
		error_usage(error,
			    "the %s format cannot be sent to a URL: give --format otlp or rows",
			    format->about.name);
		return NULL;
	}
	if (*gzip && !format->can_gzip) {
		error_usage(error, "%s: the %s format cannot be gzipped; leave out \".gz\"", path,
			    format->about.name);
		return NULL;
	}
	*gzip |= format->is_gzipped;
	return format;
}

void format_check_extension(const char *path, const struct warnings *warnings)
{
	const char *name = strrchr(path, '/') ?: path;
	int flags = FNM_EXTMATCH | FNM_CASEFOLD;

	if (!url_is_named_by(path) && !traceprobe_format_find(NULL, path) &&
	    !fnmatch("*[!/].!(gz|[!a-z]*|*[!a-z0-9]*|)?(.gz)", name, flags))
		warnings_add(
			warnings,
			"%s has an extension that traceprobe does not write, and gets Chrome JSON: choose with --format (" FORMAT_NAMES
			")",
			path);
}

void format_tell_left_out(const struct format *format, const char *name, uint64_t hits,
			  const struct warnings *warnings)
{
	if (hits)
		warnings_add(warnings,
			     "%s leaves out %" PRIu64 " events, as the %s format holds only %s",
			     name, hits, format->about.name, format->holds_only);
}
