#include "reading.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include <traceprobe/session.h>

#include "message.h"
#include "value.h"

/* A quick job shows no progress at all. */
#define FIRST_DRAW_MS 300
#define REDRAW_MS 100

static volatile sig_atomic_t caught_signal;

static bool show_progress(void *context, const char *stage, uint64_t done, uint64_t total)
{
	static int64_t next_draw_ms;
	struct timespec now;
	int64_t now_ms;

	(void)context;
	clock_gettime(CLOCK_MONOTONIC, &now);
	now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
	if (!next_draw_ms)
		next_draw_ms = now_ms + FIRST_DRAW_MS;
	if (now_ms >= next_draw_ms) {
		next_draw_ms = now_ms + REDRAW_MS;
		if (total)
			message_progress(stage, done, total);
		else
			message_live("%s %c", stage, "|/-\\"[now_ms / REDRAW_MS % 4]);
	}
	return !caught_signal;
}

struct traceprobe_trace_options reading_options(void)
{
	return (struct traceprobe_trace_options){ .size = sizeof(struct traceprobe_trace_options),
						  .on_warning = message_warning,
						  .on_progress = show_progress };
}

void reading_free(struct traceprobe_trace_options *options)
{
	free((char *)options->filter);
}

int reading_take_option(struct traceprobe_trace_options *options, int option, char *const *argv)
{
	struct traceprobe_error error;

	if (option == 'c') {
		char *filter = (char *)options->filter;

		value_join(&filter, optarg);
		options->filter = filter;
		return 0;
	}
	if (option != READING_FROM && option != READING_TO)
		return message_bad_option(argv[0], option, argv);
	if (traceprobe_parse_time(
		    optarg, option == READING_TO ? &options->to_ns : &options->from_ns, &error) < 0)
		return message_failure(&error);
	if (option == READING_TO && !options->to_ns)
		return message_usage(argv[0], "the window is empty: --to must be later than 0");
	return 0;
}

static void catch_signal(int number)
{
	caught_signal = number;
}

void reading_catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	const struct sigaction catching = { .sa_handler = catch_signal, .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
		struct sigaction old;

		/* One that nohup has turned off stays off. */
		if (!sigaction(numbers[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &catching, NULL);
	}
	signal(SIGXFSZ, SIG_IGN);
}

void reading_honour_signal(void)
{
	if (caught_signal)
		raise(caught_signal);
}
