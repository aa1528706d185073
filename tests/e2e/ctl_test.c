/* Changing a session while it records. */
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "named.h"
#include "series.h"

#define STRANGER 54321

static const char *add(const char *filter)
{
	const char *line = CTL("add", filter);

	cr_assert_str_eq(line + strspn(line, "0123456789"), "\n");
	return format("%ld", strtol(line, NULL, 10));
}

static struct trace *stop(struct process *recorder)
{
	CTL("stop");
	trace_load("t.json");
	return record_finish(recorder, "t.json");
}

static int open_socket(bool as_server)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *end = stpcpy(stpcpy(address.sun_path + 1, "traceprobe/ctl/"), session_name());
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	cr_assert_eq((as_server ? bind : connect)(fd, &address, end - (char *)&address), 0);
	return fd;
}

static int connect_raw(void)
{
	return open_socket(false);
}

static struct process *ctl_as(int uid, const char *action)
{
	return RUN("setpriv", format("--reuid=%d", uid), format("--regid=%d", uid),
		   "--clear-groups", "./traceprobe", "ctl", session_name(), action);
}

LANE_TEST(ctl, a_category_stays_on_while_any_token_wants_it)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder = NAMED_START("-c", "other", "-p", target->id, "-o", "t.json");

	process_ask(target, "tick 1");
	const char *first = add("app"), *second = add("a*");

	cr_assert_str_neq(first, second);
	process_ask(target, "tick 2");
	CTL("remove", first);
	process_ask(target, "tick 3");
	cr_assert_str_eq(process_ask(target, "enabled"), "1");
	CTL("remove", second);
	cr_assert_str_eq(process_ask(target, "enabled"), "0");
	process_ask(target, "tick 4");
	struct trace *trace = stop(recorder);

	assert_sequence(trace_select(trace, "I", "tick"), 1, 5);
	assert_totals(trace, 5, 0);
}

LANE_TEST(ctl, set_replaces_the_starting_filter_and_leaves_tokens)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder = NAMED_START("-c", "other", "-p", target->id, "-o", "t.json");

	add("app");
	process_ask(target, "other 2");
	process_ask(target, "span 1");
	CTL("set", "-other,-app");
	process_ask(target, "other 2");
	process_ask(target, "span 3");
	process_ask(target, "tick 4");
	struct trace *trace = stop(recorder);

	assert_sequence(trace_select(trace, "I", "other"), 0, 2);
	assert_sequence(trace_select(trace, "X", "work"), 1, 3);
	assert_sequence(trace_select(trace, "I", "tick"), 0, 4);
}

LANE_TEST(ctl, paused_is_disabled_whatever_the_categories)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", lane));
	struct process *recorder =
		NAMED_START("--paused", "-c", "other", "-p", target->id, "-o", "t.json");

	add("app");
	cr_assert_str_eq(process_ask(target, "enabled"), "0");
	process_ask(target, "tick 1");
	CTL("resume");
	process_ask(target, "tick 2");
	CTL("pause");
	CTL("pause");
	cr_assert_str_eq(process_ask(target, "enabled"), "0");
	process_ask(target, "tick 4");
	struct trace *trace = stop(recorder);

	assert_sequence(trace_select(trace, "I", "tick"), 1, 2);
	assert_totals(trace, 2, 0);
}

LANE_TEST(ctl, changes_leave_no_gap_or_duplicate_in_other_categories)
{
	struct process *target = puppet_start(FIXTURE("service.c", lane));
	struct process *recorder = NAMED_START("-c", "app", "-p", target->id, "-o", "t.json");

	process_ask(target, "steady");
	for (int round = 0; round < test_rounds(10); round++) {
		const char *token = add("db,app");

		process_ask(target, "fast 1");
		CTL("remove", token);
		process_ask(target, "fast 1");
	}
	long fired = strtol(process_ask(target, "halt"), NULL, 10);
	struct trace *trace = stop(recorder);

	assert_sequence(trace_select(trace, "I", "tick"), 0, fired);
	cr_assert_eq(trace_count(trace, "X", "query"), (size_t)test_rounds(10));
}

TEST(ctl, status_shows_filters_tokens_targets_and_counts)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));
	json_t *status = NULL;

	NAMED_START("-c", "app", "-p", target->id, "-o", "t.json");
	const char *token = add("other");

	process_ask(target, "tick 3");
	for (uint64_t deadline = 0; !status || event_int(status, "events") != 3;
	     test_retry(&deadline, "3 events"))
		status = json_parse(CTL("status", "--json"));
	assert_json(json_object_get(status, "subscriptions"),
		    format("[{'token':%s,'filter':'other'}]", token));
	assert_json(json_object_get(status, "pids"), format("[%d]", target->pid));
	CTL("pause");
	assert_contains(CTL("status"),
			format("state    paused\nfilter   app\ntoken %-2s other\ntargets  %d\n",
			       token, target->pid));
	assert_contains(CTL("status"), "\noutput   t.json (json): ");
}

TEST(ctl, a_bad_request_is_refused_and_the_session_goes_on)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));

	assert_refused(CTL_TRY("status"), 1, "no session is named");
	struct process *recorder = NAMED_START("-c", "app", "-p", target->id, "-o", "t.json");

	assert_refused(CTL_TRY("remove", "99"), 1, "99");
	assert_refused(CTL_TRY("remove", "app"), 1, "unknown token");
	assert_refused(CTL_TRY("add", "a b"), 2, "a b");
	assert_refused(CTL_TRY("set", "a b"), 2, "a b");
	assert_refused(CTL_TRY("add"), 2, "takes one FILTER");
	assert_refused(CTL_TRY("pause", "now"), 2, "does not take");
	assert_refused(CTL_TRY("dance"), 2, "unknown action");
	assert_refused(CTL_TRY("rotate"), 1, "{rotation}");
	assert_refused(CTL_TRY("snapshot"), 1, "flight");
	assert_contains(process_expect(CTL_TRY("add", "htpp"), 0)->err.text, "\"htpp\"");
	process_ask(target, "tick 2");
	assert_totals(stop(recorder), 2, 0);
}

TEST(ctl, garbage_and_silent_clients_stall_nothing)
{
	static const char *const garbage[] = { "\xff\xfe\n", "[]\n", "{\"action\":7}\n",
					       "{\"action\":\"x\"}\n" };
	static char endless[300000];
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));
	struct process *recorder = NAMED_START("-c", "app", "-p", target->id, "-o", "t.json");

	for (int i = 0; i < 100; i++)
		send(connect_raw(), "{\"action\":", i % 10, MSG_NOSIGNAL);
	for (size_t i = 0; i < sizeof(garbage) / sizeof(garbage[0]); i++) {
		char reply[256] = "";
		int fd = connect_raw();

		send(fd, garbage[i], strlen(garbage[i]), MSG_NOSIGNAL);
		recv(fd, reply, sizeof(reply) - 1, MSG_WAITALL);
		assert_contains(reply, "\"status\":2");
	}
	send(connect_raw(), memset(endless, '[', sizeof(endless)), sizeof(endless), MSG_NOSIGNAL);
	close(connect_raw());
	process_ask(target, "tick 2");
	assert_totals(stop(recorder), 2, 0);
}

TEST(ctl, a_name_in_use_is_refused_until_its_session_is_killed)
{
	struct process *first = NAMED_START("-o", "first.json", "--", FIXTURE("puppet.c", DIRECT));

	file_write_text("t.json", "precious");
	assert_refused(
		CLI("record", "--name", session_name(), "-o", "t.json", "--", "touch", "ran"), 1,
		"is in use");
	cr_assert_str_eq(file_read("t.json", NULL), "precious");
	cr_assert_not(file_exists("ran"));
	process_signal(first, SIGKILL);
	for (uint64_t deadline = 0; !strstr(CTL_TRY("status")->err.text, "no session");)
		test_retry(&deadline, "the name to be free");
	process_expect(CLI("record", "--name", session_name(), "-o", "t.json", "--", "true"), 0);
}

TEST(ctl, only_root_and_the_user_who_ran_sudo_are_served)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));

	require_privileges();
	file_copy(cli_path(), "traceprobe");
	RUN("chmod", "777", ".", "traceprobe");
	record_await(START("env", format("SUDO_UID=%d", STRANGER + 1), cli_path(), "record",
			   "--name", session_name(), "-c", "app", "-p", target->id, "-o",
			   "t.json"));
	assert_refused(ctl_as(STRANGER, "pause"), 1, "permission denied");
	cr_assert_str_eq(process_ask(target, "enabled"), "1");
	process_expect(ctl_as(STRANGER + 1, "pause"), 0);
	cr_assert_str_eq(process_ask(target, "enabled"), "0");
	CTL("stop");
}

TEST(ctl, nothing_is_sent_to_another_users_socket)
{
	require_privileges();
	int fd = open_socket(true);
	char byte;

	/* A socket shows the credentials of whoever called listen. */
	if (fork() == 0)
		_exit(setuid(STRANGER) || listen(fd, 1));
	wait(NULL);
	assert_refused(CTL_TRY("stop"), 1, "not a session of yours");
	cr_assert_eq(read(accept(fd, NULL, NULL), &byte, 1), 0);
}

LANE_TEST(sessions, eight_at_once_do_not_notice_each_other)
{
	static const char *const filters[] = { "app", "other", "app,other", "*" };
	struct process *target = puppet_start(FIXTURE("puppet.c", lane)), *recorders[8];

	for (int i = 0; i < 8; i++)
		recorders[i] = RECORD_START("-c", filters[i % 4], "--buffer-size", "1M", "-p",
					    target->id, "-o", format("%d.json", i));
	process_ask(target, "tick 5");
	process_ask(target, "other 3");
	assert_refused(CLI("record", "-p", target->id, "-o", "./2.json"), 1, "in use");
	assert_totals(record_stop(recorders[0], "0.json"), 5, 0);
	process_signal(recorders[1], SIGKILL);
	process_wait(recorders[1]);
	process_ask(target, "tick 5");
	process_ask(target, "other 3");
	for (int i = 2; i < 8; i++) {
		struct trace *trace = record_stop(recorders[i], format("%d.json", i));

		assert_sequence(trace_select(trace, "I", "tick"), 0, i % 4 == 1 ? 0 : 10);
		assert_sequence(trace_select(trace, "I", "other"), 0, i % 4 == 0 ? 0 : 6);
	}
	cr_assert_str_eq(process_ask(target, "enabled"), "0");
}
