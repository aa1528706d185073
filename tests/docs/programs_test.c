/* The C and C++ of docs/macros.md, libraries.md and libtraceprobe.md. */
#include "section.h"
#include "user.h"

/* A puppet around the page's `handle`, which serves a request for each line. */
static const char around_handle[] =
	"#include <stdio.h>\n"
	"#include <traceprobe.h>\n"
	"struct request { const char *path; int size; };\n"
	"static int in_flight = 7;\n"
	"static const char *render_headers(struct request *req) { return req->path + 1; }\n"
	"SAMPLE\n"
	"int main(void) {\n"
	"  char path[] = \"/a\";\n"
	"  puts(\"ready\"), fflush(stdout);\n"
	"  while (getchar() == '\\n') handle(&(struct request){ path, 12 });\n"
	"}";

SECTION_TEST(macros, the_sample_is_seen_by_traceprobe_and_bpftrace, "docs/macros.md", "The macros",
	     "What other tools see")
{
	require_program("bpftrace");
	save("server.c", fill(around_handle, "SAMPLE", block("c")));
	shell("cc -Wall -Wextra -Werror -I \"$SOURCE/usdt\" server.c -o server");
	struct trace *trace =
		trace_written(shell_start("echo | sudo traceprobe record -- ./server"));

	assert_args(trace_only(trace, "X", "handle"), "{'path':'/a','bytes':12}");
	assert_args(trace_only(trace, "I", "parsed"), "{'text':'a'}");
	assert_args(trace_only(trace, "C", "in_flight"), "{'value':7}");

	/* bpftrace says nothing once it has attached, unless this variable asks it to. Its version
	 * decides on which stream. */
	struct process *server = puppet_start("./server");
	struct process *bpftrace =
		shell_start(format("export __BPFTRACE_NOTIFY_PROBES_ATTACHED=1\nexec >&2\n%s",
				   fill(block("sh"), "PID", server->id)));

	process_await_error(bpftrace, "PROBES_ATTACHED");
	process_send(server, "\n\n");
	process_finish(server);
	assert_contains(process_expect(bpftrace, 0)->err.text, "@[/a]: 3\n");
}

SECTION_TEST(libraries, the_guide_quotes_and_builds_its_example, "docs/libraries.md",
	     "Keep traceprobe in one private header", "Name events after the code",
	     "Record the library and its host together")
{
	user_check_out(".");
	assert_contains(file_read("docs/examples/library/trace.h", NULL), block("c"));
	assert_contains(file_read("docs/examples/library/jitter.cc", NULL), block("cpp"));
	struct trace *trace = trace_written(shell_start(block("sh")));

	assert_totals(trace, 24, 0);
	assert_inside(json_array_get(trace_select(trace, "X", "JitterBuffer::Add"), 0),
		      json_array_get(trace_select(trace, "X", "Player::Receive"), 0));
}

/* The callback prints each event's name. The target is given by its pid. */
static const char around_session[] =
	"#include <poll.h>\n"
	"#include <stdio.h>\n"
	"#include <stdlib.h>\n"
	"#include <traceprobe/session.h>\n"
	"static void on_event(void *context, const struct traceprobe_event *event) {\n"
	"  printf(\"%.*s\\n\", (int)event->name.size, event->name.data), fflush(stdout);\n"
	"}\n"
	"int main(int argc, char **argv) {\n"
	"  pid_t pid = atoi(argv[1]);\n"
	"SAMPLE\n"
	"}";

SECTION_TEST(libtraceprobe, the_sample_listens_until_its_target_exits, "docs/libtraceprobe.md",
	     "A session")
{
	install_this_build();
	save("agent.c", fill(around_session, "SAMPLE", block("c")));
	shell("cc agent.c -o agent $(pkg-config --cflags --libs libtraceprobe)");
	struct process *server = puppet_start(server_build());
	struct process *agent = START("./agent", server->id);

	process_ask(server, "busy");
	while (strcmp(process_read_line(agent), "handle") != 0)
		continue;
	process_finish(server);
	assert_text(process_expect(agent, 0)->err.text, "");
	cr_assert_eq(text_count(agent->out.text, "query"), 0, "its filter leaves out db");
}
