/* What the CLI promises to say. */
#include <string.h>

#include "internal.h"

struct process *record_await(struct process *recorder)
{
	process_await_error(recorder, "traceprobe: recording");
	return recorder;
}

/* The closing line may group digits. */
static int64_t number_after(const char **text)
{
	int64_t number = 0;

	*text += strcspn(*text, "0123456789");
	for (; **text && strchr("0123456789,", **text); (*text)++)
		if (**text != ',')
			number = number * 10 + (**text - '0');
	return number;
}

struct trace *record_finish(struct process *recorder, const char *path)
{
	const char *opening = format("traceprobe: wrote %s: ", path);
	const char *said = process_expect(process_finish(recorder), 0)->err.text;

	assert_contains(said, opening);
	said = strstr(said, opening) + strlen(opening);

	struct trace *trace = trace_load(path);
	int64_t hits = number_after(&said);

	assert_totals(trace, hits, number_after(&said));
	return trace;
}

struct trace *record_stop(struct process *recorder, const char *path)
{
	process_signal(recorder, SIGINT);
	return record_finish(recorder, path);
}

void assert_refused(struct process *process, int status, const char *part)
{
	const char *said = process_expect(process_finish(process), status)->err.text;

	cr_assert(strstr(said, "traceprobe: ") == said && text_count(said, "\n") == 1,
		  "expected one line from: %s\n%s", process->command, said);
	assert_contains(said, part);
}
