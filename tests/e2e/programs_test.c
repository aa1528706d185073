/* kernel.process: a tree of the programs that ran. */
#include <stdlib.h>

#include "stack_text.h"

static json_t *program_of(const struct trace *trace, const char *name)
{
	return trace_only(trace, "b", name);
}

static void assert_started_by(const json_t *program, const json_t *starter)
{
	assert_text(event_text(program, "parent_id"), event_text(starter, "span_id"));
	assert_text(event_text(program, "trace_id"), event_text(starter, "trace_id"));
}

TEST(programs, have_their_starters_arguments_and_fates_but_no_environment)
{
	const char *script = "(env -u X sleep 0.01; false); cat \"it's\" '' 'a b'; \"$0\"\n"
			     "cp /bin/sh doomed; ./doomed -c 'kill -9 $$'; exit 0";
	const char *hot = FIXTURE("hot.c", DIRECT, .name = "hot", .flags = "-DHOT=first");
	struct trace *trace;
	json_t *shell;

	setenv("PASSWORD", "not-for-traces", 1);
	trace = RECORD("-c", "kernel.process", "--", "sh", "-c", script, hot);
	shell = program_of(trace, "sh");
	assert_text(event_text(shell, "parent_id"), "");
	assert_started_by(program_of(trace, "env"), shell);
	assert_started_by(program_of(trace, "sleep"), program_of(trace, "env"));
	assert_started_by(program_of(trace, "cat"), shell);
	assert_text(event_arg_text(program_of(trace, "cat"), "argv"), "cat 'it'\\''s' '' 'a b'");
	cr_assert_null(event_arg(program_of(trace, "env"), "status"));
	assert_json(event_arg(program_of(trace, "sleep"), "status"), "0");
	assert_json(event_arg(program_of(trace, "cat"), "status"), "1");
	assert_json(event_arg(program_of(trace, "doomed"), "signal"), "9");
	cr_assert_null(event_arg(program_of(trace, "doomed"), "status"));
	cr_assert_geq(event_arg_int(program_of(trace, "hot"), "cpu_ns"), 40000000);
	cr_assert_lt(event_arg_int(shell, "cpu_ns"),
		     event_arg_int(program_of(trace, "hot"), "cpu_ns"));
	cr_assert_eq(text_count(file_read("trace.json", NULL), "not-for-traces"), 0);
	cr_assert_eq(trace_count(trace, "b", NULL), 7);
	assert_totals(trace, 13, 0);
}

TEST(programs, a_long_command_is_kept_whole_up_to_a_limit_and_then_marked)
{
	const char *script =
		"env \"X=$(printf %08000d 0)\" cat /dev/null; sleep \"$(printf %020000d 0)\"";
	struct trace *trace = RECORD("-c", "kernel.process", "--", "sh", "-c", script);
	const char *cut = event_arg_text(program_of(trace, "sleep"), "argv");

	assert_text(event_arg_text(program_of(trace, "env"), "argv"),
		    format("env X=%08000d cat /dev/null", 0));
	assert_text(cut, format("sleep %0*d…", 16384 - 6, 0));
}

TEST(programs, one_that_was_running_already_is_marked_and_starts_others)
{
	struct process *shell = START("sh", "-c", "echo ready; read line; cat /dev/null; exit 3");
	struct process *recorder;
	struct trace *trace;
	json_t *found;

	process_read_line(shell);
	recorder =
		RECORD_START("-c", "kernel.process", "--follow", "-p", shell->id, "-o", "t.json");
	process_finish(shell);
	trace = record_finish(recorder, "t.json");
	found = json_array_get(events_with(trace_select(trace, "b", NULL), "pid", shell->pid), 0);
	assert_text(event_arg_text(found, "argv"),
		    "sh -c 'echo ready; read line; cat /dev/null; exit 3'");
	cr_assert(json_is_true(event_arg(found, "before_attach")));
	assert_json(event_arg(found, "status"), "3");
	assert_started_by(program_of(trace, "cat"), found);
}
