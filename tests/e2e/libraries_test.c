/* Libraries are traced from their constructors to their destructors. */
#include "harness.h"

static const char *plugin(enum lane lane, const char *name)
{
	return FIXTURE("plugin.c", lane, .name = format("%s.so", name),
		       .flags = format("-DNAME=%s", name));
}

static void assert_moments(const struct trace *trace, const char *name, const char *expected)
{
	const json_t *events = trace_select(trace, "I", name);
	const char *moments = "";

	for (size_t i = 0; i < json_array_size(events); i++)
		moments = format("%s%s%s", moments, i ? " " : "",
				 json_string_value(event_arg(json_array_get(events, i), "when")));
	assert_text(moments, expected);
}

LANE_TEST(libraries, a_command_is_caught_from_the_constructors_of_its_libraries)
{
	const char *program = FIXTURE("linked.c", lane, .library = plugin(lane, "a"));

	assert_moments(RECORD("--", program), "a", "load call unload");
}

LANE_TEST(libraries, so_is_a_program_that_the_command_runs)
{
	const char *program = FIXTURE("linked.c", lane, .library = plugin(lane, "a"));

	assert_moments(RECORD("--", "sh", "-c", "\"$0\"; true", program), "a", "load call unload");
}

LANE_TEST(libraries, two_loaded_in_turn_at_one_address_keep_their_own_names)
{
	const char *paths[] = { plugin(lane, "a"), plugin(lane, "b") }, *addresses[3];
	struct process *host = puppet_start(FIXTURE("host.c", DIRECT));
	struct process *recorder = RECORD_START("-p", host->id, "-o", "t.json");

	for (size_t i = 0; i < 3; i++) {
		addresses[i] = process_ask(host, format("load %s", paths[i % 2]));
		process_ask(host, "call");
		process_ask(host, "unload");
	}
	struct trace *trace = record_stop(recorder, "t.json");

	assert_text(events_join(trace_select(trace, NULL, NULL), "name"), "a a a b b b a a a");
	assert_moments(trace, "b", "load call unload");
	/* The kernel's own page for probes may take the first one's place. */
	assert_text(addresses[2], addresses[1]);
}

LANE_TEST(libraries, a_thread_may_outlive_a_library_that_it_fired_in)
{
	const char *path = plugin(lane, "a");
	struct process *host = puppet_start(FIXTURE("host.c", DIRECT));

	process_ask(host, format("load %s", path));
	struct process *recorder = RECORD_START("-p", host->id, "-o", "t.json");

	process_ask(host, "linger");
	process_ask(host, "unload");
	process_ask(host, "release");
	process_expect(process_finish(host), 0);
	assert_moments(record_finish(recorder, "t.json"), "a", "thread unload");
}

LANE_TEST(libraries, threads_that_come_and_go_are_all_traced_in_constant_memory)
{
	processes_use_small_pages();
	const char *path = plugin(lane, "a");
	struct process *host = puppet_start(FIXTURE("host.c", DIRECT));
	const int threads = test_rounds(3000);

	process_ask(host, format("load %s", path));
	struct process *recorder = RECORD_START("-p", host->id, "-o", "t.json");

	process_ask(host, "threads 10");
	long before = process_memory(host, "RssAnon");

	process_ask(host, format("threads %d", threads));
	cr_assert_lt(process_memory(host, "RssAnon") - before, 1024);
	assert_totals(record_stop(recorder, "t.json"), 10 + threads, 0);
}

TEST(libraries, a_loader_that_gets_no_answer_goes_on_and_the_trace_says_so)
{
	const char *path = plugin(DIRECT, "a");
	struct process *host = puppet_start(FIXTURE("host.c", DIRECT));

	setenv("TRACEPROBE_MAX_WAIT", "100ms", 1);
	struct process *recorder = RECORD_START("-p", host->id, "-o", "t.json");

	process_freeze(recorder);
	process_ask(host, format("load %s", path));
	process_signal(recorder, SIGCONT);
	const json_t *mark = trace_only(record_stop(recorder, "t.json"), NULL, NULL);

	assert_text(event_text(mark, "name"), "attached late");
	cr_assert_eq(event_int(mark, "tid"), host->pid);
}
