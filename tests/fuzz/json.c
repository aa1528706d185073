/* The input is a JSON trace. What is made of it must be written as JSON that reads back. */
#include <errno.h>
#include <stdio.h>

#include <traceprobe/trace.h>

#include "target.h"

static void check_event(void *unused, const struct traceprobe_event *event)
{
	(void)unused;
	REQUIRE(event->self_ns <= event->duration_ns);
	REQUIRE(!event->span_id != (event->kind == TRACEPROBE_EVENT_SPAN ||
				    event->kind == TRACEPROBE_EVENT_ASYNC_SPAN));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fds[] = { file_of(data, size), file_of(data, size), file_of(data, 0) };
	char paths[3][32];
	const char *inputs[] = { paths[0], size % 4 ? NULL : paths[1], NULL };
	struct traceprobe_trace_options options = { .size = sizeof(options), .inputs = inputs };
	int saved = dup(STDOUT_FILENO), result;

	for (size_t i = 0; i < 3; i++)
		snprintf(paths[i], sizeof(paths[i]), "/proc/self/fd/%d", fds[i]);
	/* A file with no name cannot be replaced, so it stands in for standard output. */
	dup2(fds[2], STDOUT_FILENO);
	result = traceprobe_trace_convert(&options, "-", "json", NULL, NULL);
	dup2(saved, STDOUT_FILENO);
	close(saved);
	options.inputs = (const char *const[]){ paths[2], NULL };
	options.needs_trace_ids = true;
	if (result == 0) {
		struct traceprobe_error error;

		result = traceprobe_trace_read(&options, check_event, NULL, &error);
		/* Joining the arguments of a begin and an end can take them past a limit. */
		REQUIRE(result == 0 || result == -E2BIG);
	}
	for (size_t i = 0; i < 3; i++)
		close(fds[i]);
	return 0;
}
