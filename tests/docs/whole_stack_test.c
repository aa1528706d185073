/* docs/whole-stack.md. */
#include <stdlib.h>

#include "postgres.h"
#include "section.h"
#include "user.h"

#define PAGE "docs/whole-stack.md"

/* A Python that was built elsewhere may have no probes. */
static void use_debians_programs(void)
{
	require_program("/usr/bin/python3");
	setenv("PATH", format("%s:/usr/bin:/bin", source_path("tests/docs/bin")), 1);
}

static void follow_one_request(void)
{
	user_check_out(".");
	shell(command("cc "));
	struct process *client = shell_start(format("exec %s", command("./client")));
	const char *record = fill(command("-c shop"), "22173,22176", process_read_line(client));

	assert_contains(record_puppet(record, client, "")->err.text, " 0 lost");
	assert_text(shell("grep -aoE 'checkout|PQgetResult|pg_sleep' checkout.pftrace | sort -u |"
			  " wc -l"),
		    "3\n");
}

static void follow_postmaster(const struct process *postmaster)
{
	assert_contains(shell(command("traceprobe list")), "postgresql.query");
	struct process *recorder = record_await(
		shell_start(fill(command("POSTMASTER_PID"), "POSTMASTER_PID", postmaster->id)));

	shell("psql -X -c 'SELECT 2'");
	process_signal(recorder, SIGINT);
	assert_args(trace_only(trace_written(recorder), "X", "query"), "{'query':'SELECT 2'}");
}

SECTION_TEST(whole_stack, postgres_python_and_java_are_traced, PAGE, "One request, top to bottom",
	     "Stock probes")
{
	struct process *postmaster = postgres_start();

	use_debians_programs();
	follow_one_request();
	follow_postmaster(postmaster);
	postgres_stop(postmaster);

	save("app.py", "import json");
	cr_assert_gt(trace_count(trace_written(shell_start(command("app.py"))), "X", "import"), 0);

	require_program("javac");
	shell("javac -J-XX:TieredStopAtLevel=1 -d . tests/fixtures/Collect.java\n"
	      "jar -cfe app.jar Collect Collect.class");
	cr_assert_geq(trace_count(trace_written(shell_start(command("app.jar"))), "X", "gc"), 2);
}

SECTION_TEST(whole_stack, the_description_names_and_types_its_probes, PAGE, "Your own descriptions")
{
	save("shop.json", block("json"));
	save("shop.c", "#include <sys/sdt.h>\n"
		       "int main(void) {\n"
		       "  DTRACE_PROBE2(shop, order__start, 7, (const char *)\"ann\");\n"
		       "  DTRACE_PROBE2(shop, lookup, (const char *)\"apples\", 3);\n"
		       "  DTRACE_PROBE1(shop, queue__length, 5);\n"
		       "  DTRACE_PROBE2(shop, order__done, 7, 1);\n"
		       "}");
	shell("cc shop.c -o shop");
	struct trace *trace =
		RECORD("--description", "shop.json", "-c", "shop,shop.cache", "--", "./shop");

	assert_args(trace_only(trace, "X", "order"), "{'number':7,'customer':'ann','paid':true}");
	assert_args(trace_only(trace, "I", "lookup"), "{'key':'app'}");
	assert_args(trace_only(trace, "C", "queue"), "{'value':5}");
}

SECTION_TEST(whole_stack, functions_get_spans, PAGE, "Functions")
{
	use_debians_programs();
	save("pack.py", "import zlib; zlib.compress(b'text')");
	trace_only(trace_written(shell_start(command("pack.py"))), "X", "deflateEnd");

	save("till.cc", "#include <cstdio>\n"
			"namespace shop { struct Till { int serve(int n) { return n + 1; } }; }\n"
			"int main() {\n"
			"  std::puts(\"ready\"), std::fflush(stdout);\n"
			"  return shop::Till().serve(std::getchar()) == 0;\n"
			"}");
	shell("c++ till.cc -o till");
	assert_contains(shell(command("traceprobe list")), "shop::Till::serve");
	struct process *till = puppet_start("./till");

	trace_only(trace_written(record_puppet(fill(command("Till::"), "PID", till->id), till, "")),
		   "X", "shop::Till::serve");
}

SECTION_TEST(whole_stack, functions_get_arguments, PAGE, "Arguments and results")
{
	save("server.c", "struct request { int id; const char *path; };\n"
			 "int serve(struct request *request, int tries) { return 404; }\n"
			 "int main(void) { return !serve(&(struct request){ 1, \"/a\" }, 2); }");
	shell("cc -g server.c -o server");
	assert_args(trace_only(trace_written(shell_start(command("./server"))), "X", "serve"),
		    "{'path':'/a','tries':2,'status':404}");
	assert_contains(json_show(trace_written(shell_start(command("libc:open")))->events),
			"\"/etc/passwd\"");
}
