/* docs/node.md. */
#include <stdlib.h>
#include <unistd.h>

#include "section.h"
#include "user.h"

#define PAGE "docs/node.md"

static void use_node(void)
{
	require_program("npm");
	/* With no network, node-gyp must take the headers that came with Node. */
	setenv("npm_config_nodedir",
	       shell("node -e 'process.stdout.write(path.join(process.execPath, \"../..\"))'"), 1);
	setenv("npm_config_offline", "true", 1);
	user_check_out("traceprobe");
}

static void follow_installing(void)
{
	commit_folder("traceprobe");
	save("package.json", "{}");
	shell(fill(command("npm install"), "/path/to", scratch_path(".")));
	shell("rm -rf traceprobe");
	shell("rm -r node_modules/traceprobe/usdt/node/build");
	shell(quoted("npm rebuild"));
}

/* A puppet that runs the page's first sample at its start, and again for each line. */
static const char around_query[] =
	"const sql = 'SELECT 1', pool = { query: async () => [] }, explain = () => 'a scan';\n"
	"async function serve() {\nSAMPLE\n}\n"
	"serve().then(() => console.log('ready'));\n"
	"process.stdin.on('data', serve);";

static void assert_one_query(const struct trace *trace)
{
	assert_args(trace_only(trace, "b", "query"), "{'sql':'SELECT 1'}");
	assert_args(trace_only(trace, "I", "plan"), "{'text':'a scan'}");
}

static void follow_first_screen(void)
{
	save("app.js", fill(around_query, "SAMPLE", block("js")));
	struct process *app = START("node", "app.js");

	assert_text(process_read_line(app), "ready");
	assert_one_query(
		trace_written(record_puppet(fill(command("-p PID"), "PID", app->id), app, "")));
	assert_one_query(trace_written(shell_start(command("app.js"))));
}

/* Runs the next sample, with code before and after it, and returns all that it printed. */
static const char *run_sample(const char *before, const char *after)
{
	save("sample.mjs",
	     format("import tp from 'traceprobe';\n%s\n%s\n%s", before, block("js"), after));
	return shell("NODE_DEBUG=pool sudo node sample.mjs 2>&1");
}

SECTION_TEST(node, the_package_installs_and_the_samples_run, PAGE, "Node.js", "Installing",
	     "Debug logs", "Listening", "Recording from inside")
{
	use_node();
	follow_installing();
	follow_first_screen();
	assert_contains(run_sample("const idle = 3;", ""), ": 3 connections idle\n");
	assert_contains(run_sample("", "await tp.category('db').asyncSpan('slow', { rows: 2 },\n"
				       "  () => new Promise((done) => setTimeout(done, 120)));"),
			"{ rows: 2 }\n");
	assert_text(run_sample("", "console.log(output.endsWith('trace.json'), events, lost);"),
		    "true 0 0\n");
	assert_totals(trace_load("trace.json"), 0, 0);
}

SECTION_TEST(node, the_example_builds_and_serves, PAGE, "Native modules")
{
	use_node();
	require_program("curl");
	cr_assert_eq(chdir("traceprobe"), 0);
	assert_contains(file_read("docs/examples/node/binding.gyp", NULL), block("gyp"));
	const char *enter = command("cd ");

	shell(format("%s\n%s", enter, command("npm install")));
	struct process *recorder = shell_start(format("%s\nexec %s", enter, command(" record ")));

	process_read_line(recorder);
	assert_text(shell(command("curl ")), "9592\n");
	process_signal(recorder, SIGINT);
	cr_assert_eq(chdir("docs/examples/node"), 0);
	struct trace *trace = record_finish(recorder, "trace.json");

	assert_args(trace_only(trace, "X", "count"), "{'limit':100000}");
	trace_only(trace, "f", "job");
}
