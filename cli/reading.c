#include "reading.h"

#include <signal.h>
#include <stdlib.h>

#include <traceprobe/session.h>

#include "clock.h"
#include "live.h"
#include "message.h"
#include "must.h"
#include "option.h"

/* A quick job shows no progress at all. */
#define FIRST_DRAW_NS (300 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)

static volatile sig_atomic_t caught_signal;

static bool show_progress(void *context, const char *stage, uint64_t done, uint64_t total)
{
	static uint64_t next_draw_ns;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	(void)context;
	if (!next_draw_ns)
		next_draw_ns = now_ns + FIRST_DRAW_NS;
	if (now_ns >= next_draw_ns) {
		next_draw_ns = now_ns + REDRAW_NS;
		if (total)
			live_draw_bar(stage, done, total);
		else
			live_draw("%s %c", stage, "|/-\\"[now_ns / REDRAW_NS % 4]);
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
	free((void *)options->where);
	free((void *)options->redact);
}

int reading_take_time(const char *option, uint64_t *ns, char *const *argv)
{
	struct traceprobe_error error;

	if (traceprobe_parse_time(optarg, ns, &error) < 0)
		return message_usage(argv[0], "%s: %s", option, error.message);
	return 0;
}

void reading_take_word(const char *const **list)
{
	size_t count = 0;
	const char **words;

	while (*list && (*list)[count])
		count++;
	*list = words = must_have(reallocarray((void *)*list, count + 2, sizeof(*words)));
	words[count] = optarg;
	words[count + 1] = NULL;
}

int reading_take_option(struct traceprobe_trace_options *options, int option, char *const *argv)
{
	int status;

	if (option == 'c') {
		char *filter = (char *)options->filter;

		option_join(&filter, optarg);
		options->filter = filter;
		return 0;
	}
	if (option == READING_WHERE) {
		reading_take_word(&options->where);
		return 0;
	}
	if (option == READING_FROM)
		return reading_take_time("--from", &options->from_ns, argv);
	if (option != READING_TO)
		return option_refuse(option, argv);
	status = reading_take_time("--to", &options->to_ns, argv);
	if (!status && !options->to_ns)
		return message_usage(argv[0], "the window is empty: --to must be later than 0");
	return status;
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
