/* The README's first screen. */
#include "section.h"
#include "user.h"

static void assert_ci_runs(const char *line)
{
	char *words = (char *)format("%.*s", (int)strcspn(line, "#"), line);

	for (size_t size = strlen(words); words[size - 1] == ' ';)
		words[--size] = '\0';
	assert_contains(file_read(source_path(".ci/run"), NULL), format("\nstep %s\n", words));
}

SECTION_TEST(readme, a_program_of_your_own_is_traced, "README.md", "traceprobe")
{
	assert_ci_runs(command("./dev demo"));
	assert_ci_runs(command("./dev test"));

	const char *source = block("c"), *compile = command("cc ");

	user_check_out(".");
	shell("mkdir -p build/cli; cp tests/docs/bin/traceprobe build/cli");
	save("server.c", source);
	shell(compile);
	struct trace *trace = trace_written(shell_start(command("-- ./server")));

	assert_totals(trace, 400, 0);
	assert_args(json_array_get(trace_select(trace, "X", "handle"), 199),
		    "{'path':'/users','request':199}");
	assert_contains(shell(command(" report ")), "400 events");

	/* On a busy machine, two seconds may be over before the recorder has started. */
	save("server.c", fill(source, "200", "200000"));
	shell(compile);
	cr_assert_gt(trace_count(trace_written(shell_start(command("-p $!"))), "X", "handle"), 0);
}
