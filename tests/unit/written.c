#include "written.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "support/cleanup.h"

void written_open(struct written *trace, const char *name, int fd)
{
	struct traceprobe_error error = { 0 };
	const struct format *format;

	*trace = (struct written){
		.folder = "/tmp/traceprobe-XXXXXX",
		.destination = { .fd = fd, .name = name },
		.summary = { WRITTEN_ORIGIN_NS, UINT64_C(1700000000000000000), .host = "a\"host" },
	};
	cr_assert(mkdtemp(trace->folder));
	snprintf(trace->path, sizeof(trace->path), "%s/%s", trace->folder, name);
	format = format_choose(NULL, name, &trace->destination.gzip, &error);
	cr_assert(format, "%s", error.message);
	if (format->is_folder)
		cr_assert_eq(mkdir(trace->path, 0700), 0);
	if (fd < 0)
		trace->destination.fd =
			open(trace->path, format->is_folder ? O_RDONLY : O_WRONLY | O_CREAT, 0600);
	trace->sink = format->open(&trace->destination, &trace->summary, &error);
	cr_assert(trace->sink, "%s", error.message);
}

void written_add(struct written *trace, struct traceprobe_event event)
{
	static const struct traceprobe_thread thread = {
		41, 42, 1, { "worker", 6 }, .process_name = { "app", 3 }
	};

	event.time_ns += WRITTEN_ORIGIN_NS;
	event.hits = 1;
	if (!event.thread)
		event.thread = &thread;
	if (!event.category.size)
		event.category = TEXT("c");
	trace->summary.events++;
	trace->sink->event(trace->sink, &event);
}

void written_add_ticks(struct written *trace, int count)
{
	static const struct traceprobe_site site = { .id = 1, .line = 7, .file = "tick.c" };

	for (int i = 0; i < count; i++) {
		struct traceprobe_arg n = { TEXT("n"),
					    TRACEPROBE_TYPE_UINT,
					    { .u = trace->summary.events } };

		written_add(trace, (struct traceprobe_event){
					   TRACEPROBE_EVENT_INSTANT, TRACEPROBE_EVENT_REGULAR,
					   n.value.u * 100, .name = TEXT("tick"), .site = &site,
					   .args = &n, .arg_count = 1 });
	}
}

int written_close(struct written *trace)
{
	return trace->sink->close(trace->sink, NULL);
}

char *written_through(const struct written *trace, const char *program)
{
	char command[256], *output = NULL;
	size_t room = 0;
	FILE *pipe;

	snprintf(command, sizeof(command), "%s %s 2>&1", program, trace->path);
	pipe = popen(command, "r"); /* NOLINT(cert-env33-c): the test's own command */
	cr_assert(pipe);
	cr_assert_gt(getdelim(&output, &room, '\0', pipe), 0);
	cr_assert_eq(pclose(pipe), 0, "%s: %.500s", command, output);
	return output;
}

json_t *written_json(const struct written *trace)
{
	AUTO_FREE char *text = written_through(trace, "gzip -dcf");
	json_error_t error;
	json_t *json = json_loads(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);

	cr_assert(json, "line %d: %s", error.line, error.text);
	return json;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	(void)file, (void)type, (void)walk;
	return remove(path);
}

void written_remove(struct written *trace)
{
	close(trace->destination.fd);
	cr_assert_eq(nftw(trace->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}
