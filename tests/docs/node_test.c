/* docs/node.md. */
#include <stdlib.h>
#include <unistd.h>

#include "postgres.h"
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
	return shell("NODE_DEBUG=pool node sample.mjs 2>&1");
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

SECTION_TEST(node, the_span_processor_records, PAGE, "OpenTelemetry")
{
	require_program("node");
	if (access(source_path("tests/node/node_modules"), F_OK) && !getenv("CI"))
		test_skip("it needs OpenTelemetry: run npm ci in tests/node");
	user_check_out(".");
	setenv("NODE_PATH", source_path("tests/node/node_modules"), 1);
	save("app.js",
	     format("const { NodeTracerProvider } = require('@opentelemetry/sdk-trace-node');\n"
		    "const { TraceprobeSpanProcessor } = require('traceprobe/otel');\n%s"
		    "provider.getTracer('app').startSpan('work', { attributes: { n: 1 } }).end();",
		    block("js")));
	shell("node usdt/node/scripts/build.js");
	assert_args(trace_only(RECORD("--", "node", "app.js"), "b", "work"), "{'n':1}");
}

static struct process *start_in_background(const char *part)
{
	struct process *process = shell_start(format("exec %s", fill(command(part), " &", "")));

	assert_text(process_read_line(process), "ready");
	return process;
}

/* For each span: its ancestors' names, and whether it is of its request's item and trace. */
static const char paths_of_spans[] =
	"map(select(.span_id != \"\")) | INDEX(.span_id) as $spans\n"
	"| def line: ., ($spans[.parent_id] // empty | line);\n"
	"  def item: [.arg_keys, .arg_values] | transpose | map({(.[0]): .[1]}) | add\n"
	"    | .item // (.url // .query // \"\" | scan(\"[/(](\\\\d+)(?: %|$)\")[0]);\n"
	".[] | [line] | select(.[0].name | test(\"connect|lock__wait\") | not)\n"
	"| \"\\(map(.name) | reverse | join(\" \")):"
	" \\(map(item) | unique | length) \\(map(.trace_id) | unique | length)\"";

SECTION_TEST(node, each_span_of_the_shop_is_under_its_request, PAGE, "One request across services")
{
	struct process *postmaster = postgres_start();

	require_program("node");
	user_check_out(".");
	shell(command("build.js"));
	shell(command("cc "));
	struct process *stock = start_in_background("./stock"),
		       *front = start_in_background("front");
	struct process *recorder = record_await(shell_start(
		format("exec %s", fill(command(" record "), "STOCK_PID,FRONT_PID,POSTMASTER_PID",
				       format("%s,%s,%s", stock->id, front->id, postmaster->id)))));

	cr_assert_eq(text_count(shell(command("curl ")), ": reserved\n"), 50);
	postgres_stop(postmaster);
	process_signal(recorder, SIGINT);
	assert_contains(process_expect(recorder, 0)->err.text, " 0 lost");

	save("paths.jq", paths_of_spans);
	assert_text(shell("traceprobe convert shop.tpr -o shop.rows\n"
			  "jq -srf paths.jq shop.rows | LC_ALL=C sort | uniq -c | sed 's/^ *//'"),
		    "50 server checkout fetch accept handle reserve query: 1 1\n"
		    "50 server checkout fetch accept handle reserve: 1 1\n"
		    "50 server checkout fetch accept handle: 1 1\n"
		    "50 server checkout fetch accept queued: 1 1\n"
		    "50 server checkout fetch accept: 1 1\n"
		    "50 server checkout fetch: 1 1\n"
		    "50 server checkout receipt: 1 1\n"
		    "50 server checkout: 1 1\n"
		    "50 server: 1 1\n");
	assert_contains(shell(command(" report ")), "lock__wait");
}
