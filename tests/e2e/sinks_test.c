/* Where a recording can go, and what happens when that fails. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <traceprobe/session.h>

#include "series.h"

/* Far more, as JSON, than a pipe or a socket holds. */
#define FLOOD 10000

static int listen_on_loopback(const char **target)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	cr_assert(!bind(fd, &address, size) && !listen(fd, 1) && !getsockname(fd, &address, &size));
	*target = format("tcp:127.0.0.1:%d", ntohs(address.sin_port));
	return fd;
}

static int listen_on_path(void)
{
	struct sockaddr_un address = { AF_UNIX, "peer" };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	cr_assert(!bind(fd, &address, sizeof(address)) && !listen(fd, 1));
	return fd;
}

static const char *read_to_end(int fd)
{
	static char text[65536];
	size_t size = 0;

	for (ssize_t more; (more = read(fd, text + size, sizeof(text) - 1 - size)) > 0;)
		size += more;
	text[size] = '\0';
	return text;
}

static void await_text(const char *path, const char *part)
{
	for (uint64_t deadline = 0; !strstr(file_read(path, NULL), part);)
		test_retry(&deadline, part);
}

/* Expects failure, and a closing line that counts each hit as saved or lost. Gives the former. */
static long saved_of_flood(struct process *recorder, const char *target)
{
	struct totals totals = record_totals(process_expect(recorder, 1), target);

	assert_contains(recorder->err.text, format("cannot write %s", target));
	cr_assert_lt(totals.hits, FLOOD);
	cr_assert_eq(totals.hits + totals.lost, FLOOD);
	return totals.hits;
}

LANE_TEST(sinks, every_kind_at_once_gets_the_same_events)
{
	const char *tcp, *puppet = FIXTURE("puppet.c", lane);
	int tcp_listener = listen_on_loopback(&tcp), unix_listener = listen_on_path();

	cr_assert_eq(mkfifo("fifo", 0600), 0);
	struct process *reader = START("cat", "fifo");
	struct process *recorder = CLI("record", "-c", "app", "-o", "t.JSON.gz", "-o", "-", "-o",
				       tcp, "-o", "unix:peer", "-o", "fifo", "--", "sh", "-c",
				       "echo noise; exec \"$0\" 'tick 50'", puppet);
	json_t *ticks = trace_select(record_finish(recorder, "t.JSON.gz"), "I", "tick");
	const struct trace *others[] = {
		trace_parse(recorder->out.text),
		trace_parse(process_wait(reader)->out.text),
		trace_parse(read_to_end(accept(tcp_listener, NULL, NULL))),
		trace_parse(read_to_end(accept(unix_listener, NULL, NULL))),
	};

	assert_sequence(ticks, 0, 50);
	for (size_t i = 0; i < sizeof(others) / sizeof(others[0]); i++)
		cr_assert(json_equal(trace_select(others[i], "I", "tick"), ticks), "output %zu", i);
	assert_contains(recorder->err.text, "noise\n");
}

LANE_TEST(sinks, a_live_tail_shows_a_lone_event_with_controls_escaped)
{
	struct process *target = puppet_start(FIXTURE("service.c", lane));
	struct process *recorder = RECORD_START("-c", "app", "-o", "t.ndjson", "-o", "-",
						"--format", "text", "-p", target->id);
	const char *line;

	process_ask(target, "escape");
	do
		line = process_read_line(recorder);
	while (!strstr(line, "escape"));
	assert_contains(line, "[2J");
	cr_assert_null(strchr(line, '\033'));
	await_text("t.ndjson", "\"text\":\"\\u001b[2J\"");
}

LANE_TEST(sinks, a_killed_collector_leaves_a_trace_that_opens)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder = RECORD_START("-c", "app", "-o", "t.json", "-p", target->id);

	process_ask(target, "tick 100");
	await_text("t.json", "\"events\":100,");
	process_signal(recorder, SIGKILL);
	process_wait(recorder);
	assert_sequence(trace_select(trace_load("t.json"), "I", "tick"), 0, 100);
}

LANE_TEST(sinks, a_stalled_peer_holds_up_nothing_and_is_given_up_at_the_end)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));

	listen_on_path();
	struct process *recorder =
		RECORD_START("-c", "app", "-o", "unix:peer", "-o", "t.json", "-p", target->id);

	process_ask(target, format("tick %d", FLOOD));
	await_text("t.json", format("\"events\":%d,", FLOOD));
	process_signal(recorder, SIGINT);
	saved_of_flood(recorder, "unix:peer");
	assert_totals(trace_load("t.json"), FLOOD, 0);
}

LANE_TEST(sinks, a_reader_that_stalls_for_a_while_loses_nothing)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));

	cr_assert_eq(mkfifo("fifo", 0600), 0);
	cr_assert_geq(open("fifo", O_RDONLY | O_NONBLOCK | O_CLOEXEC), 0);
	struct process *recorder = RECORD_START("-c", "app", "-o", "fifo", "-p", target->id);

	process_ask(target, format("tick %d", FLOOD));
	struct process *reader = START("sh", "-c", "exec <fifo; echo ready; cat >t.json");

	process_read_line(reader);
	process_finish(target);
	process_expect(process_wait(recorder), 0);
	process_wait(reader);
	assert_sequence(trace_select(trace_load("t.json"), "I", "tick"), 0, FLOOD);
}

LANE_TEST(sinks, a_dropped_peer_fails_alone)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	const char *tcp;
	int listener = listen_on_loopback(&tcp);
	struct process *recorder =
		RECORD_START("-c", "app", "-o", tcp, "-o", "t.json", "-p", target->id);

	close(accept(listener, NULL, NULL));
	process_ask(target, format("tick %d", FLOOD));
	process_await_error(recorder, "its reader has gone");
	process_finish(target);
	saved_of_flood(recorder, tcp);
	assert_totals(trace_load("t.json"), FLOOD, 0);
}

LANE_TEST(sinks, a_closed_pipe_ends_the_recording_and_not_the_target)
{
	struct process *target = puppet_start(FIXTURE("service.c", lane));

	require_privileges();
	process_ask(target, "steady");
	struct process *shell = RUN(
		"sh", "-c",
		"{ \"$0\" record -c app --format text -o - -p $1; echo status $? >&2; } | head -n 1",
		cli_path(), target->id);

	assert_contains(shell->err.text, "its reader has gone");
	assert_contains(shell->err.text, "status 1\n");
	cr_assert_gt(strtol(process_ask(target, "halt"), NULL, 10), 0);
}

/* Floods `name` on a small disk, and copies here what that then holds. */
static struct process *fill_disk(const char *puppet, const char *name, const char *option,
				 const char *size)
{
	const char *script = "mkdir -p disk && mount -t tmpfs -o size=$5 none disk || exit 9\n"
			     "\"$0\" record -c app $4 -o \"disk/$3\" -o all.json -- \"$1\" \"$2\"\n"
			     "status=$?; cp disk/* .; exit $status";

	require_privileges();
	return START("unshare", "-m", "sh", "-c", script, cli_path(), puppet,
		     format("tick %d", FLOOD), name, option, size);
}

LANE_TEST(sinks, a_full_disk_leaves_a_trace_that_opens_and_counts_the_rest)
{
	struct process *recorder = fill_disk(FIXTURE("puppet.c", lane), "t.json", "", "256k");
	long saved = saved_of_flood(recorder, "disk/t.json");

	assert_contains(recorder->err.text, "No space left");
	assert_sequence(trace_select(trace_load("t.json"), "I", "tick"), 0, saved);
	assert_totals(trace_load("t.json"), saved, FLOOD - saved);
	assert_totals(trace_load("all.json"), FLOOD, 0);
}

TEST(sinks, parts_on_a_full_disk_count_the_rest_wherever_it_fills)
{
	const char *puppet = FIXTURE("puppet.c", BUFFERED);

	for (const char *const *size = ARGV("2K", "62K", "100K"); *size; size++) {
		struct process *recorder = process_wait(
			fill_disk(puppet, SERIES, format("--rotate-size=%s", *size), "256k"));
		long saved = saved_of_flood(recorder, format("disk/p%d.json", series_count()));
		struct trace all = series_join();

		assert_sequence(trace_select(&all, "I", "tick"), 0, saved);
		assert_totals(&all, saved, FLOOD - saved);
		RUN("find", "-name", "p*.json", "-delete");
	}
}

TEST(sinks, a_capture_on_a_full_disk_states_what_stderr_does)
{
	use_one_cpu();
	struct process *recorder = fill_disk(FIXTURE("puppet.c", DIRECT), "t.tpr", "", "64k");
	long saved = saved_of_flood(recorder, "disk/t.tpr");

	process_expect(CLI("convert", "t.tpr", "-o", "t.json"), 0);
	assert_sequence(trace_select(trace_load("t.json"), "I", "tick"), 0, saved);
	assert_totals(trace_load("t.json"), saved, FLOOD - saved);
}

TEST(sinks, a_socket_that_reconnects_gets_the_backlog_as_a_new_trace)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", BUFFERED));
	const char *script =
		"import socket,sys; s = socket.socket(socket.AF_UNIX); s.bind('s'); s.listen()\n"
		"for line in s.accept()[0].makefile(): print(line, end='', flush=True)";
	struct process *recorder = RECORD_START("-c", "app", "--reconnect", "--format", "ndjson",
						"-o", "unix:s", "-p", target->id);

	for (size_t round = 1; round <= 2; round++) {
		struct process *reader;

		process_ask(target, "tick 100");
		reader = START("python3", "-c", script);
		assert_contains(process_read_line(reader), "trace_start");
		for (int ticks = 0; ticks < 100;)
			ticks += strstr(process_read_line(reader), "\"tick\"") != NULL;
		process_signal(reader, SIGKILL);
		process_wait(reader);
		unlink("s");
		process_await_error(recorder, "connecting again");
	}
	process_finish(target);
	assert_contains(process_expect(recorder, 0)->err.text, "200 events, 0 lost");
}

TEST(sinks, a_gap_is_said_once_while_recording)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));
	struct process *recorder = RECORD_START("-c", "app", "--buffer-size", "64K", "-o", "t.tpr",
						"-o", "t.json", "-p", target->id);
	const char *warning = format("events of pid %s (", target->id);

	for (int round = 0; round < 2; round++) {
		process_freeze(recorder);
		process_ask(target, "tick 20000");
		process_signal(recorder, SIGCONT);
		record_await_events("t.json", "tick", 1);
		process_ask(target, "tick 1");
	}
	process_await_error(recorder, warning);
	record_stop(recorder, "t.json");
	cr_assert_eq(text_count(recorder->err.text, warning), 1);
}

TEST(sinks, a_capture_file_that_fails_counts_the_rest)
{
	saved_of_flood(CLI_START("record", "-c", "app", "--format", "tpr", "-o", "/dev/full", "-o",
				 "all.json", "--", FIXTURE("puppet.c", DIRECT),
				 format("tick %d", FLOOD)),
		       "/dev/full");
}

TEST(sinks, an_unreachable_peer_is_refused_before_anything_runs)
{
	const char *tcp;
	int listener = listen_on_loopback(&tcp);

	shutdown(listener, SHUT_RD);
	assert_refused(CLI("record", "-o", "t.json", "-o", tcp, "--", "touch", "ran"), 1,
		       "Connection refused");
	cr_assert(!file_exists("ran") && !file_exists("t.json"));
}

TEST(sinks, under_sudo_every_part_is_the_invoking_users)
{
	const char *puppet = FIXTURE("puppet.c", DIRECT);

	require_privileges();
	RUN("chmod", "777", ".", puppet);
	process_expect(RUN("env", "SUDO_UID=54321", cli_path(), "record", "-c", "app",
			   "--rotate-size", "4K", "-o", SERIES, "--", puppet, "tick 200"),
		       0);
	cr_assert_gt(series_count(), 2);
	cr_assert_str_eq(RUN("sh", "-c", "stat -c '%u %a' p*.json | uniq")->out.text,
			 "54321 600\n");
}

struct heard {
	int count;
	int64_t sum; /* of the argument "i" */
};

static void hear(void *context, const struct traceprobe_event *event)
{
	struct heard *heard = context;

	heard->count += (int)event->hits;
	heard->sum += event->arg_count ? event->args[0].value.i : 0;
}

static struct traceprobe_session *session_on(const struct process *target, const char *filter)
{
	struct traceprobe_session_options options = {
		.size = sizeof(options), .pids = &target->pid, .pid_count = 1, .filter = filter
	};
	struct traceprobe_session *session;
	struct traceprobe_error error;

	require_privileges();
	session = traceprobe_session_open(&options, &error);
	cr_assert(session, "%s", error.message);
	return session;
}

LANE_TEST(listeners, each_hears_what_both_the_session_and_its_own_filter_select)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct traceprobe_session *session = session_on(target, "app");
	struct pollfd ready = { .fd = traceprobe_session_fd(session), .events = POLLIN };
	struct heard all = { 0 }, others = { 0 };
	uint64_t token;

	cr_assert_eq(traceprobe_session_listen(session, NULL, hear, &all, NULL), 0);
	cr_assert_eq(traceprobe_session_listen(session, "other,span", hear, &others, NULL), 0);
	cr_assert_eq(traceprobe_session_start(session, NULL), 0);
	cr_assert_eq(traceprobe_session_listen(session, NULL, hear, &all, NULL), -EINVAL);
	process_ask(target, "other 10");
	cr_assert_eq(traceprobe_session_subscribe(session, "other", &token, NULL), 0);
	process_ask(target, "other 2");
	process_ask(target, "span 1");
	cr_assert_eq(traceprobe_session_unsubscribe(session, token, NULL), 0);
	process_ask(target, "other 1");
	process_ask(target, "tick 3");
	process_finish(target);
	while (traceprobe_session_dispatch(session))
		cr_assert_eq(poll(&ready, 1, 60000), 1);
	traceprobe_session_close(session);
	cr_assert(others.count == 2 && others.sum == 10 + 11);
	cr_assert(all.count == 5 && all.sum == others.sum + 0 + 1 + 2);
}

LANE_TEST(listeners, closing_with_no_dispatch_completes_the_outputs_and_frees_the_target)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct traceprobe_session *session = session_on(target, "app");
	struct traceprobe_output_options output = { .size = sizeof(output), .target = "t.json" };
	struct heard heard = { 0 };

	cr_assert_eq(traceprobe_session_listen(session, NULL, hear, &heard, NULL), 0);
	cr_assert_eq(traceprobe_session_add_output(session, &output, NULL), 0);
	cr_assert_eq(traceprobe_session_start(session, NULL), 0);
	process_ask(target, "tick 3");
	traceprobe_session_close(session);
	cr_assert_eq(heard.count, 0);
	assert_totals(trace_load("t.json"), 3, 0);
	cr_assert_str_eq(process_ask(target, "enabled"), "0");
}
