#include "open/viewable.h"

#include <string.h>
#include <sys/stat.h>

#include <traceprobe/format.h>

#include "live.h"
#include "message.h"
#include "must.h"
#include "reading.h"
#include "support/cleanup.h"
#include "support/scratch.h"

#define GZIP_START "\x1f"
#define PACKET_START "\n" /* the tag of the first field of Perfetto's Trace message */

/* Converting JSON would leave out the kinds of events that we do not model, and the UI does. */
static int open_if_viewable(const char *path)
{
	const struct traceprobe_format *format = traceprobe_format_find(NULL, path);
	bool is_json = format && !strcmp(format->name, "json");
	bool is_perfetto = format ? !strcmp(format->name, "perfetto")
				  : strcasestr(path, ".perfetto-trace") != NULL;
	AUTO_CLOSE int fd = -1;
	struct stat file;
	char first = 0;

	if (!(is_json || is_perfetto) || stat(path, &file) < 0 || !S_ISREG(file.st_mode))
		return -1;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || pread(fd, &first, 1, 0) != 1 || !first ||
	    !strchr(is_json ? "{[" GZIP_START : PACKET_START GZIP_START, first))
		return -1;
	return TAKE(fd, -1);
}

static int convert(const struct traceprobe_trace_options *options, int *fd)
{
	AUTO_FREE char *folder = must_format("%s/traceprobe-XXXXXX", scratch_folder());
	AUTO_FREE char *path = NULL;
	struct traceprobe_error error;
	int result;

	reading_catch_signals();
	if (!mkdtemp(folder)) {
		message_print("cannot write in %s (%m): set TMPDIR to a folder with room",
			      scratch_folder());
		return EXIT_FAILURE;
	}
	path = must_format("%s/trace.pftrace", folder);
	result = traceprobe_trace_convert(options, path, NULL, NULL, &error);
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	unlink(path);
	rmdir(folder);
	live_erase();
	reading_honour_signal();
	return result < 0 ? message_failure(&error) : 0;
}

int viewable_open(struct viewable *viewable, const struct traceprobe_trace_options *options,
		  bool is_whole)
{
	AUTO_CLOSE int fd =
		is_whole && !options->inputs[1] ? open_if_viewable(*options->inputs) : -1;
	int status = fd < 0 ? convert(options, &fd) : 0;
	struct stat file;

	if (status)
		return status;
	if (fd < 0 || fstat(fd, &file) < 0) {
		message_print("cannot read the converted trace: %m");
		return EXIT_FAILURE;
	}
	*viewable = (struct viewable){ TAKE(fd, -1), (uint64_t)file.st_size };
	return 0;
}
