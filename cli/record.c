/* traceprobe record: a session's life, and what signals and the command's exit do to it. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "command.h"
#include "control/server.h"
#include "message.h"
#include "metrics/metrics.h"
#include "record/display.h"
#include "record/view.h"

#define TICK_NS (100 * NS_PER_MS)
/* How long descendants may outlive the command before we say that we are waiting for them. */
#define LINGER_NS (300 * NS_PER_MS)
#define EXIT_SIGNAL_BASE 128

struct recording {
	const struct record_options *options;
	struct traceprobe_session *session;
	struct control_server *server; /* NULL without --name */
	struct record_view *view;      /* or NULL */
	struct record_display display;
	int signals;
	uint64_t began_ns;
	bool stopped;

	pid_t command;		  /* 0 if there is none, or it has been waited for */
	int command_status;	  /* as a shell would give it */
	uint64_t linger_until_ns; /* from the beginning; or 0 */
	bool signalled;		  /* the command has had a signal that was meant for us */
	bool leaving;		  /* without waiting for the command */
};

static uint64_t elapsed_ns(const struct recording *recording)
{
	return clock_ns(CLOCK_MONOTONIC) - recording->began_ns;
}

/* Only once the command is forked, so that it keeps the limits and signals that we were given. */
static int prepare_process(struct recording *recording)
{
	static const int handled[] = { SIGINT, SIGTERM, SIGUSR1, SIGCHLD };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < sizeof(handled) / sizeof(handled[0]); i++)
		sigaddset(&set, handled[i]);
	/* nohup is obeyed. An ignored SIGINT is not: scripts start every background job so. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	recording->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (recording->signals >= 0)
		return RECORD_GO_ON;
	message_print("cannot watch for signals: %m");
	return EXIT_FAILURE;
}

static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void take_warning(void *context, const char *message)
{
	const struct recording *recording = context;

	message_print("%s", message);
	control_server_warn(recording->server, message);
}

/* Signals still kill us here, since a FIFO or a peer can keep us waiting. */
static int add_outputs(struct recording *recording, struct traceprobe_error *error)
{
	int result = 0;

	for (size_t i = 0; result >= 0 && i < recording->options->output_count; i++) {
		const struct traceprobe_output_options *output = &recording->options->outputs[i];
		struct stat file;

		if (lstat(output->target, &file) == 0 && S_ISFIFO(file.st_mode))
			message_print("%s is a FIFO: the session starts once it has a reader",
				      output->target);
		result = traceprobe_session_add_output(recording->session, output, error);
	}
	return result;
}

static int start(struct recording *recording)
{
	const struct record_options *options = recording->options;
	struct traceprobe_session_options session_options = options->session;
	struct traceprobe_session_status status = { .size = sizeof(status) };
	struct traceprobe_error error;
	int refusal;

	session_options.on_warning = take_warning;
	session_options.context = recording;
	recording->session = traceprobe_session_open(&session_options, &error);
	if (!recording->session)
		return message_failure(&error);
	raise_file_limit();
	/* After the fork, or the command would hold the name, and before anything is changed. */
	if (options->name) {
		recording->server = control_server_open(options->name, recording->session);
		if (!recording->server)
			return EXIT_FAILURE;
	}
	refusal = recording->view ? recording->view->open(recording->view, recording->session) : 0;
	if (refusal)
		return refusal;
	if (add_outputs(recording, &error) < 0)
		return message_failure(&error);
	if (prepare_process(recording) != RECORD_GO_ON)
		return EXIT_FAILURE;
	record_display_init(&recording->display, recording->session, options);
	if (traceprobe_session_start(recording->session, &error) < 0)
		return message_failure(&error);
	recording->began_ns = clock_ns(CLOCK_MONOTONIC);
	traceprobe_session_get_status(recording->session, &status);
	recording->command = status.command_pid;
	return RECORD_GO_ON;
}

static void stop(struct recording *recording)
{
	if (!recording->stopped)
		traceprobe_session_stop(recording->session);
	recording->stopped = true;
}

static void reap_command(struct recording *recording)
{
	int status;

	if (!recording->command || waitpid(recording->command, &status, WNOHANG) <= 0)
		return;
	recording->command = 0;
	recording->command_status =
		WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
	recording->linger_until_ns = elapsed_ns(recording) + LINGER_NS;
}

static void take_interrupt(struct recording *recording, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;

	if (recording->command && !recording->signalled) {
		/* A terminal signals its foreground group, but of a hangup only the leader. */
		bool has_it = info->ssi_code == SI_KERNEL &&
			      getpgid(recording->command) == getpgrp() &&
			      (number != SIGHUP || getsid(0) != getpid());

		if (!has_it)
			kill(recording->command, number);
		recording->signalled = true;
		if (!recording->stopped)
			message_print(
				"SIG%s: waiting for the command to exit; send it again to stop recording now",
				sigabbrev_np(number));
		return;
	}
	if (recording->leaving)
		message_print(
			"still completing the outputs; SIGKILL would lose only what is not yet written");
	if (recording->command)
		recording->command_status = EXIT_SIGNAL_BASE + number;
	recording->leaving = true;
	stop(recording);
}

static void take_signals(struct recording *recording)
{
	struct signalfd_siginfo info;
	struct traceprobe_error error;

	while (read(recording->signals, &info, sizeof(info)) == sizeof(info)) {
		reap_command(recording);
		if (info.ssi_signo == SIGCHLD)
			continue;
		if (info.ssi_signo != SIGUSR1)
			take_interrupt(recording, &info);
		else if (!recording->stopped &&
			 traceprobe_session_snapshot(recording->session, &error) < 0)
			message_print("SIGUSR1: %s", error.message);
	}
}

static bool every_output_failed(const struct recording *recording)
{
	for (size_t i = 0; i < recording->options->output_count; i++) {
		struct traceprobe_output_status status = { .size = sizeof(status) };

		traceprobe_session_get_output_status(recording->session, i, &status);
		if (!status.error)
			return false;
	}
	return !recording->view;
}

static void tell_of_descendants(struct recording *recording)
{
	struct traceprobe_session_status status = { .size = sizeof(status) };

	if (!recording->linger_until_ns || elapsed_ns(recording) < recording->linger_until_ns)
		return;
	recording->linger_until_ns = 0;
	traceprobe_session_get_status(recording->session, &status);
	if (status.phase == TRACEPROBE_PHASE_RECORDING && status.pid_count)
		message_print(
			"the command has exited, but its descendants run on (pid %d%s); Ctrl-C stops",
			status.pids[0], status.pid_count > 1 ? " and others" : "");
}

static void wait_for_work(struct recording *recording)
{
	uint64_t limit_ns = recording->options->duration_ns, spent_ns = elapsed_ns(recording);
	struct timespec timeout = { .tv_nsec = TICK_NS };
	struct pollfd fds[] = {
		{ .fd = traceprobe_session_fd(recording->session), .events = POLLIN },
		{ .fd = recording->signals, .events = POLLIN },
		{ .fd = recording->server ? control_server_fd(recording->server) : -1,
		  .events = POLLIN },
		{ .fd = recording->view ? recording->view->fd : -1, .events = POLLIN },
	};

	if (limit_ns && !recording->stopped)
		timeout.tv_nsec = (long)MIN(TICK_NS, limit_ns - MIN(limit_ns, spent_ns));
	ppoll(fds, sizeof(fds) / sizeof(fds[0]), &timeout, NULL);
}

static void record(struct recording *recording)
{
	uint64_t limit_ns = recording->options->duration_ns;

	while (traceprobe_session_dispatch(recording->session) > 0) {
		record_display_update(&recording->display, elapsed_ns(recording),
				      recording->command);
		if (recording->view)
			recording->view->update(recording->view);
		tell_of_descendants(recording);
		wait_for_work(recording);
		if ((limit_ns && elapsed_ns(recording) >= limit_ns) ||
		    every_output_failed(recording))
			stop(recording);
		take_signals(recording);
		if (recording->server && control_server_serve(recording->server))
			stop(recording);
	}
	recording->stopped = true;
}

static void wait_for_command(struct recording *recording)
{
	struct pollfd signals = { .fd = recording->signals, .events = POLLIN };
	int patience_ms = LINGER_NS / NS_PER_MS;

	reap_command(recording);
	while (recording->command && !recording->leaving) {
		if (poll(&signals, 1, patience_ms) == 0) {
			message_print("waiting for the command (pid %d) to exit",
				      recording->command);
			patience_ms = -1;
		}
		take_signals(recording);
	}
	if (recording->command)
		message_print("the command (pid %d) is still running", recording->command);
}

int record_run(const struct record_options *options, struct record_view *view)
{
	struct recording recording = { .options = options, .view = view, .signals = -1 };
	int status = start(&recording);
	bool saved = false;

	if (status == RECORD_GO_ON) {
		record_display_start(&recording.display);
		record(&recording);
		if (view)
			view->finish(view);
		saved = record_display_finish(&recording.display);
	}
	control_server_close(recording.server, saved);
	recording.server = NULL;
	traceprobe_session_close(recording.session);
	if (status == RECORD_GO_ON) {
		wait_for_command(&recording);
		status = recording.command_status ?: saved ? EXIT_SUCCESS : EXIT_FAILURE;
	}
	free(recording.display.told);
	if (recording.signals >= 0)
		close(recording.signals);
	return status;
}

int record_main(int argc, char **argv)
{
	struct record_options options;
	int status = record_options_parse(&options, NULL, argc, argv);

	if (status == RECORD_GO_ON)
		status = options.metrics ? metrics_record(&options) : record_run(&options, NULL);
	record_options_free(&options);
	return status;
}
