/* docs/engines.md, as a user with no privileges. */
#include "section.h"
#include "user.h"

static void assert_agent_recorded(struct process *recorder)
{
	cr_assert_eq(trace_count(trace_written(recorder), "X", "handle"), REQUESTS);
	cr_assert(recorder->chose_agent);
}

SECTION_TEST(engines, a_command, "docs/engines.md", "A command")
{
	server_build();
	assert_agent_recorded(record_launched(command("record")));
}

SECTION_TEST(engines, a_running_process, "docs/engines.md", "A running process")
{
	const char *start = command("LD_PRELOAD"), *attach = command("record");

	server_build();
	struct process *server = shell_start(fill(start, "./server", "exec ./server"));

	assert_text(process_read_line(server), "ready");
	assert_agent_recorded(
		record_puppet(fill(attach, "PID", server->id), server, "fast 3\nslow 60"));
}
