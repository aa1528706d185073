/* `traceprobe record` as a program: its options, its messages, signals and exit status. */
#include <string.h>

#include "series.h"

TEST(record, wrong_options_are_refused_before_anything_runs)
{
	const struct {
		const char *const *words;
		const char *part;
	} cases[] = {
		{ ARGV("--rotate-size", "1M", "-o", "t.json"), "{rotation}" },
		{ ARGV("--flight-recorder", "1M", "-o", "-"), "{rotation}" },
		{ ARGV("--flight-recorder", "1M", "--trigger", "handle>soon"), "bad trigger" },
		{ ARGV("-o", "a.json", "-o", "b.json", "--format", "text"), "which output" },
		{ ARGV("-o", "-", "-o", "/dev/stdout"), "share stdout" },
		{ ARGV("--keep", "-1"), "--keep takes a whole number" },
		{ ARGV("--sample", "0"), "--sample takes a whole number" },
		{ ARGV("--rotate-time", "0"), "more than 0" },
		{ ARGV("--paused"), "needs --name" },
		{ ARGV("--name", ""), "bad session name" },
		{ ARGV("--user", "no one"), "no user" },
	};

	require_privileges();
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		const char *argv[16] = { cli_path(), "record" }, **next = argv + 2;

		for (const char *const *word = cases[i].words; *word; word++)
			*next++ = *word;
		memcpy(next, ARGV("touch", "ran"), 3 * sizeof(*next));
		assert_refused(process_start(argv), 2, cases[i].part);
	}
	cr_assert_str_eq(RUN("ls")->out.text, "");
}

TEST(record, the_default_name_has_the_pid_and_the_formats_extension)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));

	process_expect(CLI("record", "-d", "1ms", "-p", target->id), 0);
	process_expect(CLI("record", "-d", "1ms", "-p", format(" %d\n", target->pid)), 0);
	process_expect(CLI("record", "-d", "1ms", "--format", "tpr", "-p", target->id), 0);
	trace_load(format("trace-%d-1.json", target->pid));
	trace_load(format("trace-%d-2.json", target->pid));
	cr_assert(file_exists(format("trace-%d-1.tpr", target->pid)));
}

TEST(record, formats_pair_with_outputs_in_order)
{
	process_expect(CLI("record", "--format", "ndjson", "-o", "a.json", "-o", "b.txt",
			   "--format", "json", "--", FIXTURE("puppet.c", DIRECT), "tick 2"),
		       0);
	cr_assert_eq(text_count(file_read("a.json", NULL), "traceEvents"), 0);
	assert_totals(trace_load("b.txt"), 2, 0);
}

TEST(record, the_suggested_command_can_be_pasted)
{
	const char *said = CLI("record", "-o", "-it's $(here).json", "--",
			       FIXTURE("puppet.c", DIRECT), "span 1")
				   ->err.text;

	assert_contains(said, "run: traceprobe report ");
	struct process *shell =
		RUN("sh", "-c", format("\"$0\" %s", strstr(said, "report ")), cli_path());

	assert_contains(process_expect(shell, 0)->out.text, "work");
}

LANE_TEST(record, the_first_signal_goes_to_the_command_and_its_shutdown_is_recorded)
{
	struct process *recorder =
		RECORD_START("-c", "app", "-o", "t.json", "--", FIXTURE("service.c", lane));

	process_read_line(recorder);
	process_signal(recorder, SIGTERM);
	cr_assert_str_eq(process_ask(recorder, "signals"), "1");
	trace_only(record_finish(recorder, "t.json"), "I", "shutdown");
}

TEST(record, a_second_signal_leaves_the_command_running)
{
	struct process *recorder =
		RECORD_START("-c", "db", "-o", "t.json", "--", FIXTURE("service.c", DIRECT));

	process_read_line(recorder);
	process_ask(recorder, "fast 1");
	process_signal(recorder, SIGINT);
	process_await_error(recorder, "send it again");
	process_signal(recorder, SIGINT);
	process_await_error(recorder, "is still running");
	assert_totals(trace_load("t.json"), 2, 0);
	cr_assert_str_eq(process_ask(recorder, "signals"), "1");
	process_expect(process_finish(recorder), 128 + SIGINT);
}

TEST(record, one_signal_is_enough_once_only_descendants_are_left)
{
	struct process *recorder =
		RECORD_START("-o", "t.json", "--", "sh", "-c", "sleep 100 >&- 2>&- & exit 7");

	process_await_error(recorder, "its descendants run on");
	process_signal(recorder, SIGHUP);
	process_expect(process_wait(recorder), 7);
	trace_load("t.json");
}

TEST(record, after_the_duration_the_file_is_whole_and_the_command_is_waited_for)
{
	struct process *recorder = RECORD_START("-c", "app", "-d", "50ms", "-o", "t.json", "--",
						FIXTURE("puppet.c", DIRECT));

	process_await_error(recorder, "waiting for the command");
	trace_load("t.json");
	process_read_line(recorder);
	cr_assert_str_eq(process_ask(recorder, "enabled"), "0");
	process_send(recorder, "exit 5");
	process_expect(process_wait(recorder), 5);
}

TEST(record, sigusr1_with_no_flight_recorder_is_explained_and_harmless)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));
	struct process *recorder = RECORD_START("-c", "app", "-o", "t.json", "-p", target->id);

	process_signal(recorder, SIGUSR1);
	process_await_error(recorder, "SIGUSR1: ");
	process_ask(target, "tick 1");
	assert_totals(record_stop(recorder, "t.json"), 1, 0);
}

TEST(record, a_terminals_ctrl_c_is_not_doubled)
{
	const char *service = FIXTURE("service.c", DIRECT);

	require_privileges();
	require_program("script");
	struct process *terminal =
		START("sh", "-c", "script -qefc \"$0\" /dev/null >&2",
		      format("exec '%s' record -c db -o t.json -- '%s'", cli_path(), service));

	process_await_error(terminal, "ready");
	process_send(terminal, "fast 20\nfast 1 ");
	record_await_events("t.json", "query", 21);
	process_send(terminal, "\003signals");
	process_await_error(terminal, "1\r\n");
	process_send(terminal, "\004");
	assert_contains(process_expect(process_wait(terminal), 0)->err.text,
			"wrote t.json: 42 events, 0 lost");
}

LANE_TEST(list, shows_a_files_sites_as_json_and_as_a_table)
{
	const char *puppet = FIXTURE("puppet.c", lane);
	json_t *sites =
		json_parse(process_expect(CLI("list", "--json", "-c", "app", puppet), 0)->out.text);
	const char *table = process_expect(CLI("list", puppet), 0)->out.text;
	json_t *tick = NULL, *site;
	size_t i;

	json_array_foreach(sites, i, site)
		if (!strcmp(event_text(site, "name"), "tick"))
			tick = site;
	cr_assert(tick);
	assert_contains(event_text(tick, "file"), "puppet.c");
	assert_contains(table, format("puppet.c:%ld\n", event_int(tick, "line")));
	json_object_del(tick, "file");
	json_object_del(tick, "line");
	assert_json(tick, format("{'category':'app','name':'tick','kind':'instant','lane':'%s',"
				 "'args':[{'name':'i','type':'int64'}],'object':'%s'}",
				 lane == DIRECT ? "direct" : "buffered", puppet));
	assert_contains(table, "i:int64");
}

TEST(list, shows_a_process_by_file_and_says_when_nothing_matches)
{
	const char *puppet = FIXTURE("puppet.c", DIRECT);
	struct process *target = puppet_start(puppet);

	assert_contains(process_expect(CLI("list", "-p", target->id), 0)->out.text,
			format("\n# %s\n", puppet));
	assert_contains(process_expect(CLI("list", "-c", "htpp", puppet), 1)->err.text, "\"htpp\"");
	assert_refused(CLI("list", "-p", target->id, puppet), 2, "one file");
}
