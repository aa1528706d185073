/* traceprobe doctor: checks the machine, and then traces itself to prove it. */
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include <traceprobe/session.h>

#include "clock.h"
#include "command.h"
#include "doctor/sites.h"
#include "message.h"
#include "must.h"
#include "option.h"
#include "quote.h"

static const char help[] =
	"Usage: traceprobe doctor\n"
	"\n"
	"Checks the kernel and your privileges, traces itself with each engine that works here, and prints\n"
	"what an event costs. Each failure comes with its remedy. The status is 1 if tracing cannot work.\n"
	"\n"
	"Options:\n"
	"  -h, --help  show this help\n"
	"\n"
	"Examples:\n"
	"  sudo traceprobe doctor\n";

static const struct lane {
	const char *name;
	void (*fire)(long count);
	long count;
} lanes[] = {
	{ "direct", doctor_fire_direct, 20000 },
	{ "buffered", doctor_fire_buffered, 200000 },
};

#define LANE_COUNT (sizeof(lanes) / sizeof(lanes[0]))

/* The context says whether any has been bad. */
static void check_print(void *context, const char *subject, enum traceprobe_verdict verdict,
			const char *finding)
{
	static const char *const words[] = { "ok", "note", "FAIL" };

	*(bool *)context |= verdict == TRACEPROBE_VERDICT_BAD;
	printf("%-5s %-15s ", words[verdict], subject);
	quote_for_terminal(stdout, finding, strlen(finding));
	putchar('\n');
}

/* Counts, for each lane, the events that came in order with the right values. */
static void event_count(void *context, const struct traceprobe_event *event)
{
	long *received = context;

	for (size_t i = 0; i < LANE_COUNT && event->arg_count == 2; i++)
		received[i] += event->args[1].value.i == lanes[i].count &&
			       event->args[0].value.i == received[i];
}

static void lanes_try(struct traceprobe_session *session, const char *engine, const long *received,
		      bool *has_failed)
{
	struct pollfd ready = { traceprobe_session_fd(session), POLLIN, 0 };
	double costs[LANE_COUNT];

	for (size_t i = 0; i < LANE_COUNT; i++) {
		uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		lanes[i].fire(lanes[i].count);
		costs[i] = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) /
			   (double)lanes[i].count;
	}
	traceprobe_session_stop(session);
	while (traceprobe_session_dispatch(session))
		poll(&ready, 1, -1);
	for (size_t i = 0; i < LANE_COUNT; i++) {
		bool is_whole = received[i] == lanes[i].count;
		char *finding =
			is_whole
				? must_format("traced itself: an event costs %.0f ns", costs[i])
				: must_format(
					  "only %ld of %ld events came back: please report this, with uname -a",
					  received[i], lanes[i].count);
		char *subject = must_format("%s, %s", engine, lanes[i].name);

		check_print(has_failed, subject,
			    is_whole ? TRACEPROBE_VERDICT_GOOD : TRACEPROBE_VERDICT_BAD, finding);
		free(subject);
		free(finding);
	}
}

/* False if the engine is not permitted, which the checks have explained. */
static bool self_trace(enum traceprobe_engine engine, const char *name, bool *has_failed)
{
	struct traceprobe_session_options options = { .size = sizeof(options),
						      .filter = DOCTOR_CATEGORY,
						      .engine = engine };
	struct traceprobe_error error;
	struct traceprobe_session *session = traceprobe_session_open(&options, &error);
	long received[LANE_COUNT] = { 0 };

	if (!session && (error.errnum == EPERM || error.errnum == EACCES || error.errnum == ENOSYS))
		return false;
	if (!session && error.errnum == ENOTSUP) {
		check_print(has_failed, name, TRACEPROBE_VERDICT_LIMITED,
			    "not tried, as this build cannot load it into itself");
		return true;
	}
	if (session &&
	    traceprobe_session_listen(session, NULL, event_count, received, &error) == 0 &&
	    traceprobe_session_start(session, &error) == 0)
		lanes_try(session, name, received, has_failed);
	else
		check_print(has_failed, name, TRACEPROBE_VERDICT_BAD, error.message);
	traceprobe_session_close(session);
	return true;
}

int doctor_main(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	bool has_failed = false;
	int option;

	option = getopt_long(argc, argv, ":h", options, NULL);
	if (option == 'h')
		return option_show_help(help);
	if (option != -1)
		return option_refuse(option, argv);
	if (optind < argc)
		return message_usage("doctor", "doctor takes no argument, and got \"%s\"",
				     argv[optind]);
	traceprobe_check_system(check_print, &has_failed);
	if (!has_failed) {
		bool has_bpf = self_trace(TRACEPROBE_ENGINE_BPF, "bpf", &has_failed);

		if (!self_trace(TRACEPROBE_ENGINE_AGENT, "agent", &has_failed) && !has_bpf)
			has_failed = true;
	}
	return message_finish_stdout() || has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
