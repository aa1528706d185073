/* docs/cli.md and kernel.md, and the examples in --help and the man page. */
#include <unistd.h>

#include "section.h"
#include "user.h"

/* Both have the same members, at every depth. */
static void assert_same_shape(const char *sample, const char *real)
{
	const char *shape = "jq -c '[paths | map(strings)] | unique' shape.json";

	save("shape.json", sample);
	const char *expected = shell(shape);

	save("shape.json", real);
	assert_text(shell(shape), expected);
}

SECTION_TEST(cli, the_json_samples_have_the_real_members, "docs/cli.md", "list", "ctl")
{
	struct process *server = puppet_start(server_build());

	assert_same_shape(block("json"), shell("traceprobe list --json server"));
	RECORD_START("--name", "web", "-c", "http", "-p", server->id);
	assert_same_shape(
		block("json"),
		shell("traceprobe ctl web add db >token; traceprobe ctl web status --json"));
}

SECTION_TEST(kernel, the_report_gives_causes_and_ctl_borrows_a_category, "docs/kernel.md",
	     "Kernel context")
{
	server_build();
	const char *report = record_launched(block("sh"))->out.text;

	assert_contains(report, "asleep");
	assert_contains(report, "system calls  clock_nanosleep");

	struct process *server = puppet_start("./server");
	struct process *recorder = RECORD_START("--name", "NAME", "-p", server->id, "-o", "t.json");

	shell(format("%s\nsudo traceprobe ctl NAME status >during\n%s", command(" add "),
		     command(" remove ")));
	assert_contains(file_read("during", NULL), "kernel.sched");
	cr_assert_eq(text_count(shell("traceprobe ctl NAME status"), "kernel.sched"), 0);
	record_stop(recorder, "t.json");
}

#define EACH_HELP \
	"for name in '' $(traceprobe --help | sed -nE 's/^  ([a-z]+)  +.*/\\1/p'); do\n" \
	"  traceprobe $name --help\n" \
	"done"
#define MAN_PAGE "groff -man -Tascii -P-cbou -rLL=200n \"$SOURCE/docs/traceprobe.1\""

TEST(help, the_man_page_and_cli_md_have_its_usage_lines)
{
	user_begin();
	const char *page = shell(MAN_PAGE);
	char *usages = (char *)shell(
		EACH_HELP " | sed -nE 's/^(Usage:| {6}) (traceprobe [a-z].*)/\\2/p' | tee usages");

	assert_contains(usages, "traceprobe doctor\n");
	assert_text(shell("grep -vE '^traceprobe (convert|report|top|open)' usages |\n"
			  "  { grep -vxFf \"$SOURCE/docs/cli.md\" || true; }"),
		    "");
	for (const char *usage; *(usage = strsep(&usages, "\n"));)
		assert_contains(page, format(" %s\n", usage));
}

/* An example that records is given a server. The others find the files and session they name. */
TEST(help, its_examples_and_the_man_pages_work)
{
	user_begin();
	user_become_root();
	char *examples = (char *)shell(
		"{ " EACH_HELP " | sed -n '/^Examples/,/^[^ E]/p'; " MAN_PAGE
		" | sed -n '/^EXAMPLES/,/^SEE/p'; } | sed -nE 's/^ +//p' | awk '!seen[$0]++'");
	struct process *server = puppet_start(server_build());
	const char *others = "";
	int opened = 0;

	FIXTURE("plugin.c", DIRECT, .name = "libplugin.so");
	record_launched(
		"traceprobe record -o trace.tpr -o node_trace.1.log -o node.json -- ./server\n"
		"for name in server before after; do cp trace.tpr $name.tpr; done");
	for (const char *example; *(example = strsep(&examples, "\n"));) {
		if (strstr(example, "traceprobe open"))
			process_await_error(
				shell_start(format("exec %s --no-browser --port %d", example,
						   20000 + getpid() % 20000 + opened++)),
				"until it is fetched");
		else if (strstr(example, "traceprobe top"))
			assert_contains(
				shell(fill(fill(example, "1234", server->id), "top", "top -d 1ms")),
				"0 lost");
		else if (!strstr(example, "traceprobe record"))
			others = format("%s%s\n", others, example);
		else if (strstr(example, "-p 1234"))
			assert_contains(record_running(example, "1234")->err.text, " 0 lost");
		else
			assert_totals(trace_written(record_launched(example)), 5 * REQUESTS, 0);
	}
	RECORD_START("--name", "web", "-p", server->id);
	assert_contains(shell(fill(fill(others, "handle_", "main"), "1234", server->id)),
			"trace.json  20 events");
}
