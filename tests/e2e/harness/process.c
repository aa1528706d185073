/*
 * Child processes on pipes. Every wait reads the output of all of them, so none blocks on a full
 * pipe. A child is reaped only when the test ends: until then its id is ours to kill by.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <traceprobe/agent.h>
#include <unistd.h>

#include "internal.h"
#include "support/array.h"
#include "support/clock.h"

static struct process *processes;

static void close_once(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static _Noreturn void become(const char *folder, const char *preload, const char *const *argv,
			     const int fds[3])
{
	sigset_t none;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int fd = 0; fd < 3; fd++)
		dup2(fds[fd], fd);
	closefrom(3);
	if (preload)
		setenv("LD_PRELOAD", preload, 1);
	if (!chdir(folder))
		execvp(argv[0], (char *const *)argv);
	perror(argv[0]);
	_exit(127);
}

static struct stream stream_open(int fd)
{
	struct stream stream = { .text = calloc(1, 1), .fd = fd };

	cr_assert(stream.text && !fcntl(fd, F_SETFL, O_NONBLOCK));
	return stream;
}

static struct process *start(const char *folder, const char *preload, const char *const *argv)
{
	struct process *process = test_own(calloc(1, sizeof(*process)));
	int in[2] = { -1, -1 }, out[2] = { -1, -1 }, err[2] = { -1, -1 };

	cr_assert(!pipe2(in, O_CLOEXEC) && !pipe2(out, O_CLOEXEC) && !pipe2(err, O_CLOEXEC));
	process->pid = fork();
	if (!process->pid)
		become(folder, preload, argv, (int[]){ in[0], out[1], err[1] });
	cr_assert_gt(process->pid, 0);
	setpgid(process->pid, 0);
	close(in[0]);
	close(out[1]);
	close(err[1]);
	process->in = in[1];
	process->out = stream_open(out[0]);
	process->err = stream_open(err[0]);
	process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
	process->id = format("%d", process->pid);
	process->command = format("%s", argv[0]);
	for (size_t i = 1; argv[i]; i++)
		process->command = format("%s %s", process->command, argv[i]);
	process->next = processes;
	processes = process;
	cr_assert_geq(process->pidfd, 0);
	return process;
}

struct process *process_start_in(const char *folder, const char *const *argv)
{
	return start(folder, NULL, argv);
}

const char *agent_path(void)
{
	static char path[PATH_MAX];
	struct traceprobe_error error;

	if (!*path && traceprobe_agent_path(path, sizeof(path), &error) < 0)
		cr_assert_fail("%s", error.message);
	return path;
}

struct process *process_start(const char *const *argv)
{
	test_leave_if_preparing();
	return start(".", uses_agent() && strcmp(argv[0], cli_path()) != 0 ? agent_path() : NULL,
		     argv);
}

static void stream_drain(struct stream *stream)
{
	char block[65536];
	ssize_t got = -1;

	while (stream->fd >= 0 && (got = read(stream->fd, block, sizeof(block))) > 0) {
		char *text = realloc(stream->text, stream->size + (size_t)got + 1);

		if (!text)
			abort();
		memcpy(text + stream->size, block, (size_t)got);
		stream->text = text;
		stream->size += (size_t)got;
		text[stream->size] = '\0';
	}
	if (!got)
		close_once(&stream->fd);
}

/* So that a test reads the same on both engines. */
static void engine_lines_take(struct process *process)
{
	static const char line[] =
		"traceprobe: using the agent engine, since BPF is not permitted here\n";
	struct stream *said = &process->err;

	for (char *at; (at = strstr(said->text, line)); process->chose_agent = true) {
		said->size -= strlen(line);
		memmove(at, at + strlen(line), said->size + 1 - (size_t)(at - said->text));
	}
	if (!process->may_lack_bpf && uses_agent() &&
	    (strstr(said->text, " needs BPF") || strstr(said->text, " need the BPF engine")))
		require_bpf();
}

static void process_update(struct process *process)
{
	siginfo_t info = { 0 };

	if (!process->ended &&
	    !waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid) {
		process->ended = true;
		process->status = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
		close_once(&process->pidfd);
	}
	stream_drain(&process->out);
	stream_drain(&process->err);
	engine_lines_take(process);
}

/* Waits until any child has said something or ended. */
static void pump(const struct process *awaited, const char *what, uint64_t deadline)
{
	ARRAY(struct pollfd) fds = { 0 };

	if (clock_now() > deadline)
		cr_assert_fail("timed out waiting for %s of: %s\n%s", what, awaited->command,
			       awaited->err.text);
	for (const struct process *process = processes; process; process = process->next) {
		const int own[] = { process->pidfd, process->out.fd, process->err.fd };

		for (size_t i = 0; i < COUNT_OF(own); i++)
			if (own[i] >= 0 && !ARRAY_PUSH(fds, (struct pollfd){ own[i], POLLIN, 0 }))
				abort();
	}
	poll(fds.items, fds.count, 1000);
	free(fds.items);
	for (struct process *process = processes; process; process = process->next)
		process_update(process);
}

struct process *process_wait(struct process *process)
{
	for (uint64_t deadline = test_deadline(); !process->ended;)
		pump(process, "the end", deadline);
	cr_assert(!strstr(process->err.text, "Sanitizer") &&
			  !strstr(process->err.text, "runtime error:"),
		  "%s\n%s", process->command, process->err.text);
	return process;
}

struct process *process_finish(struct process *process)
{
	close_once(&process->in);
	return process_wait(process);
}

struct process *process_expect(struct process *process, int status)
{
	process_wait(process);
	cr_assert_eq(process->status, status, "status %d instead of %d from: %s\n%.4000s",
		     process->status, status, process->command, process->err.text);
	return process;
}

void process_signal(struct process *process, int signal)
{
	cr_assert_eq(kill(process->pid, signal), 0);
}

void process_freeze(struct process *process)
{
	siginfo_t info;

	process_signal(process, SIGSTOP);
	cr_assert_eq(waitid(P_PID, (id_t)process->pid, &info, WSTOPPED), 0);
}

void process_send(struct process *process, const char *line)
{
	cr_assert(dprintf(process->in, "%s\n", line) > 0, "cannot send \"%s\" to: %s\n%s", line,
		  process->command, process->err.text);
}

static const char *stream_await(struct process *process, struct stream *stream, const char *part)
{
	const char *found;

	for (uint64_t deadline = test_deadline();
	     !(found = strstr(stream->text + stream->taken, part));) {
		if (stream->fd < 0 && process->ended)
			cr_assert_fail("ended with status %d before printing \"%s\": %s\n%s",
				       process->status, part, process->command, process->err.text);
		pump(process, "output", deadline);
	}
	return found;
}

const char *process_read_line(struct process *process)
{
	const char *end = stream_await(process, &process->out, "\n");
	const char *start = process->out.text + process->out.taken;

	process->out.taken += (size_t)(end - start) + 1;
	return format("%.*s", (int)(end - start), start);
}

const char *process_ask(struct process *process, const char *line)
{
	process_send(process, line);
	return process_read_line(process);
}

void process_await_error(struct process *process, const char *part)
{
	stream_await(process, &process->err, part);
}

struct process *process_drain(struct process *process)
{
	for (uint64_t deadline = test_deadline(); process->out.fd >= 0;)
		pump(process, "the last output", deadline);
	return process_wait(process);
}

void processes_use_small_pages(void)
{
	cr_assert_eq(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
}

long process_memory(const struct process *process, const char *field)
{
	const char *status = file_read(format("/proc/%d/status", process->pid), NULL);

	assert_contains(status, field);
	return strtol(strstr(status, field) + strlen(field) + 1, NULL, 10);
}

struct process *puppet_start(const char *path)
{
	struct process *puppet = START(path);

	assert_text(process_read_line(puppet), "ready");
	return puppet;
}

void process_end_all(void)
{
	for (struct process *process = processes; process; process = process->next) {
		kill(-process->pid, SIGKILL);
		kill(process->pid, SIGKILL);
		close_once(&process->in);
	}
	for (; processes; processes = processes->next) {
		waitpid(processes->pid, NULL, 0);
		free(processes->out.text);
		free(processes->err.text);
	}
}
