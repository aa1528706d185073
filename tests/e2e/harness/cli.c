/* What the CLI promises to say. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

#define SETPRIV_WORDS 6

struct process *cli_as_nobody(const char *capabilities, const char *const *arguments)
{
	const char *argv[32] = { "setpriv",
				 "--reuid=65534",
				 "--regid=65534",
				 "--clear-groups",
				 format("--inh-caps=-all%s", capabilities),
				 format("--ambient-caps=-all%s", capabilities),
				 "./traceprobe" };

	const size_t skipped = geteuid() && !*capabilities ? SETPRIV_WORDS : 0;
	struct process *process;

	/* An ordinary user is as good as nobody. */
	if (!skipped) {
		require_privileges();
		require_program("setpriv");
	}
	if (*capabilities)
		require_bpf();
	/* The build folder may be closed to that user. */
	file_copy(cli_path(), "traceprobe");
	cr_assert_eq(chmod(".", 0777), 0);
	for (size_t count = SETPRIV_WORDS + 1; *arguments && count < 31;)
		argv[count++] = *arguments++;
	test_leave_if_preparing();
	process = process_start_in(".", argv + skipped);
	process->may_lack_bpf = true;
	return process_finish(process);
}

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

struct totals record_totals(const struct process *recorder, const char *path)
{
	const char *opening = format("traceprobe: wrote %s: ", path), *said = recorder->err.text;
	struct totals totals;

	assert_contains(said, opening);
	said = strstr(said, opening) + strlen(opening);
	totals.hits = number_after(&said);
	totals.lost = number_after(&said);
	return totals;
}

struct trace *record_finish(struct process *recorder, const char *path)
{
	struct totals said = record_totals(process_expect(process_finish(recorder), 0), path);
	struct trace *trace = trace_load(path);

	assert_totals(trace, said.hits, said.lost);
	return trace;
}

struct trace *record_stop(struct process *recorder, const char *path)
{
	process_signal(recorder, SIGINT);
	return record_finish(recorder, path);
}

void record_await_events(const char *path, const char *name, size_t count)
{
	const char *member = format("\"name\":\"%s\"", name);

	for (uint64_t deadline = 0; text_count(file_read(path, NULL), member) < count;)
		test_retry(&deadline, member);
}

void assert_growth(const struct process *recorder, long before, long limit)
{
	long growth = process_memory(recorder, "RssAnon") - before;

	if (!strstr(file_read(format("/proc/%d/maps", recorder->pid), NULL), "asan"))
		cr_assert_leq(growth, limit, "memory grew by %ld KiB", growth);
}

void assert_refused(struct process *process, int status, const char *part)
{
	const char *said = process_expect(process_finish(process), status)->err.text;

	cr_assert(strstr(said, "traceprobe: ") == said && text_count(said, "\n") == 1,
		  "expected one line from: %s\n%s", process->command, said);
	assert_contains(said, part);
}
