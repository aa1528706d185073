/* docs/report.md, formats.md and capture-format.md. */
#include "section.h"
#include "user.h"

/* Records REQUESTS requests, of five probe hits each. */
static void record_server(const char *output)
{
	server_build();
	record_launched(format("sudo traceprobe record -o %s -- ./server", output));
}

static void assert_perfetto_has(const char *path, const char *name)
{
	size_t size;
	const char *data = file_read(path, &size);

	cr_assert(data[0] == '\n' && memmem(data, size, name, strlen(name)), "no %s in %s", name,
		  path);
}

SECTION_TEST(report, reports_converts_and_compares, "docs/report.md",
	     "Report, convert, merge and cut", "Comparing two runs")
{
	record_server("trace.tpr -o before.tpr");
	assert_contains(shell(block("sh")), "trace.tpr  20 events");
	assert_perfetto_has("trace.pftrace", "handle");

	shell("echo fast 777 | sudo traceprobe record -o after.tpr -- ./server");
	const char *comparison = shell(block("sh"));

	assert_contains(comparison, "handle");
	assert_contains(comparison, " 777 ");
}

SECTION_TEST(report, answers_questions, "docs/report.md", "Rows by argument", "Keeping some spans",
	     "Requests as trees", "Outliers")
{
	/* 500 requests of 2 ms, each with a query. Those for user 7 take 60 ms. */
	shell("jq -nc 'range(500) | (. % 100) as $user | {ph: \"X\", pid: 1, tid: 1} +\n"
	      "  ({name: \"handle\", ts: (. * 1e5), dur: (if $user == 7 then 6e4 else 2e3 end),\n"
	      "    args: {path: \"/users/\\($user)\"}},\n"
	      "   {name: \"query\", ts: (. * 1e5 + 9), dur: 1e3,\n"
	      "    args: {query: \"SELECT * FROM users WHERE id = \\($user)\"}})' |\n"
	      "traceprobe convert - -o trace.tpr");
	const char *rows = shell(block("sh"));

	cr_assert_eq(strstr(rows, "handle  /users/"), strstr(rows, "handle  /users/7 "), "%s",
		     rows);
	assert_contains(rows, "query  SELECT * FROM users WHERE id = ?    500");
	assert_contains(shell(block("sh")), "trace.tpr  20 events");
	cr_assert_eq(trace_count(trace_load("users.json"), "X", "query"), 500);
	assert_contains(shell(block("sh")), "└ query  query=\"SELECT * FROM users WHERE id = 7\"");
	assert_contains(shell(block("sh")), "have path=\"/users/7\"");
}

SECTION_TEST(report, gates_a_build, "docs/report.md", "A gate for CI")
{
	const char *recipe = block("sh");

	server_build();
	shell("echo fast 100 | traceprobe record --engine agent -o baseline.tpr -- ./server");
	save("requests.txt", "fast 110\n");
	assert_contains(shell(recipe), "100 → 110");
	save("requests.txt", "fast 111\n");
	assert_contains(process_expect(RUN("sh", "-c", recipe), 3)->err.text,
			"count of handle is 111, and was 100");
}

SECTION_TEST(report, merges, "docs/report.md", "Merging")
{
	record_server("server.json");
	shell("cc -I \"$SOURCE/usdt\" \"$SOURCE/tests/install/consumer/app.c\" -o client\n"
	      "sudo traceprobe record -o client.tpr -- ./client");
	save("node_trace.1.log",
	     "{\"traceEvents\":[{\"ph\":\"X\",\"cat\":\"v8\",\"name\":\"MinorGC\","
	     "\"pid\":1,\"tid\":1,\"ts\":90000000,\"dur\":5}]}");
	shell(block("sh"));
	assert_perfetto_has("all.pftrace", "tick");
	assert_perfetto_has("all.pftrace", "handle");
	assert_perfetto_has("all.pftrace", "MinorGC");
}

SECTION_TEST(report, cuts, "docs/report.md", "Cutting")
{
	/* Spans of 0.2 s, named for the second in which each begins. */
	shell("for start in 1.0 1.9 2.2 2.6; do for cat in http db; do\n"
	      "  jq -nc --arg cat $cat --arg name $start '{ph: \"X\", $cat, $name, pid: 1,\n"
	      "    tid: ($cat | length), ts: ($name | tonumber * 1e6 | round), dur: 2e5}'\n"
	      "done; done | traceprobe convert - -o trace.tpr");
	shell(block("sh"));
	assert_text(events_join(trace_select(trace_load("slice.json"), "X", NULL), "name"),
		    "1.9 2.2");
}

SECTION_TEST(formats, the_json_sample_keeps_the_rules, "docs/formats.md", "Chrome JSON")
{
	save("sample.json", block("json"));
	assert_text(shell("traceprobe convert sample.json -o - | grep '\"ph\":\"X\"' | tr -d ,"),
		    shell("grep '\"ph\":\"X\"' sample.json | tr -d ,"));
}

SECTION_TEST(formats, jq_picks_the_slow_spans, "docs/formats.md", "NDJSON")
{
	server_build();
	const char *picked = record_running(block("sh"), "PID")->out.text;

	assert_contains(picked, "\"name\": \"handle\"");
	assert_contains(picked, "\"i\": 3");
	cr_assert_eq(text_count(picked, "parsed"), 0);
}

/* A second trace of ours stands in for LTTng's, whose daemons the tests do not need. */
SECTION_TEST(formats, babeltrace_reads_two_traces_as_one, "docs/formats.md", "CTF")
{
	require_program("babeltrace2");
	shell("mkdir lttng-traces");
	record_server("app.ctf");
	record_launched("sudo traceprobe record --format ctf -o lttng-traces/session -- ./server");
	cr_assert_eq(text_count(shell(block("sh")), "http:handle"), 2 * REQUESTS);
}

SECTION_TEST(formats, a_capture_converts_to_a_capture, "docs/capture-format.md", "Reading it")
{
	record_server("a.tpr");
	shell(quoted("traceprobe convert"));
	assert_contains(shell("traceprobe report b.tpr"), "b.tpr  20 events");
}
