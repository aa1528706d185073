#include "user.h"

#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "section.h"
#include "support/cleanup.h"

#define WORK "fast 3\nslow 60"

static void enter_own_network(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	cr_assert_eq(unshare(CLONE_NEWNET), 0);
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	cr_assert_eq(ioctl(fd, SIOCSIFFLAGS, &loopback), 0);
}

void user_begin(void)
{
	require_privileges();
	enter_own_network();
	setenv("TEST_CLI", cli_path(), 1);
	setenv("HOME", scratch_path("."), 1);
	setenv("PATH", format("%s:%s", source_path("tests/docs/bin"), getenv("PATH")), 1);
}

void user_become_root(void)
{
	setenv("AS_ROOT", "1", 1);
}

void user_check_out(const char *folder)
{
	shell(format(
		"mkdir -p %s; tar -C \"$SOURCE\" -c --exclude={.git,'./build*',node_modules} \\\n"
		"  --exclude={./usdt,./docs/examples}/node/build . | tar -C %s -x --no-same-owner",
		folder, folder));
}

const char *server_build(void)
{
	return FIXTURE("service.c", DIRECT, .name = "server");
}

struct process *record_launched(const char *command)
{
	struct process *recorder = shell_start(command);

	process_send(recorder, WORK);
	return process_expect(process_finish(recorder), 0);
}

struct process *record_running(const char *command, const char *pid)
{
	struct process *server = puppet_start(scratch_path("server"));

	return record_puppet(fill(command, pid, server->id), server, WORK);
}

struct process *record_puppet(const char *command, struct process *puppet, const char *request)
{
	struct process *recorder = record_await(shell_start(command));

	process_send(puppet, request);
	process_expect(process_finish(puppet), 0);
	return process_expect(recorder, 0);
}

struct trace *trace_written(struct process *recorder)
{
	const char *said = process_finish(recorder)->err.text, *opening = "traceprobe: wrote ";

	assert_contains(said, opening);
	said = strstr(said, opening) + strlen(opening);
	return record_finish(recorder, format("%.*s", (int)strcspn(said, ":"), said));
}
