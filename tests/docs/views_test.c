/* docs/views.md. */
#include "section.h"
#include "user.h"

SECTION_TEST(views, top_shows_the_spans, "docs/views.md", "top")
{
	struct process *server = puppet_start(server_build());
	struct process *top = record_puppet(fill(block("sh"), "PID", server->id), server, "fast 3");

	assert_contains(top->out.text, "http handle");
	assert_contains(top->out.text, "in all: 15 events, 0 lost");
}

SECTION_TEST(views, pages_are_written, "docs/views.md", "The HTML page")
{
	server_build();
	record_launched("sudo traceprobe record -o trace.tpr -o before.tpr -- ./server");
	shell(block("sh"));
	assert_contains(file_read("report.html", NULL), "\"name\":\"handle\"");
	assert_contains(file_read("change.html", NULL), "\"label\":\"before.tpr\"");
}

SECTION_TEST(views, the_browser_gets_the_trace, "docs/views.md", "Opening a trace in Perfetto")
{
	const char *open = block("sh");
	struct process *server;

	server_build();
	record_launched("sudo traceprobe record -o trace.tpr -- ./server");
	save("browser", "curl -so got \"${1#https://ui.perfetto.dev/#!/?url=}\" && mv got fetched");
	shell(format("BROWSER='sh browser' %s", open));
	for (uint64_t deadline = 0; !file_exists("fetched");)
		test_retry(&deadline, "the browser's download");
	shell("traceprobe convert trace.tpr -o t.pftrace && cmp t.pftrace fetched");

	server = shell_start(format("BROWSER=false %s", open));
	process_await_error(server, "the browser did not start");
	process_await_error(server, "ssh -N -L 9001:127.0.0.1:9001 ");
}

SECTION_TEST(views, metrics_are_scraped, "docs/views.md", "Prometheus metrics")
{
	struct process *server = puppet_start(server_build());
	struct process *recorder = record_await(shell_start(fill(block("sh"), "PID", server->id)));
	const char *scrape = format("(%s) || true", block("sh"));

	process_ask(server, "fast 3");
	for (uint64_t deadline = 0;
	     !strstr(shell(scrape), "name=\"handle\",thread=\"server\"} 3\n");)
		test_retry(&deadline, "three spans in the metrics");
	process_finish(server);
	process_expect(recorder, 0);
}
