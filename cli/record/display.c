#include "record/display.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include <traceprobe/format.h>

#include "clock.h"
#include "live.h"
#include "message.h"
#include "must.h"
#include "quote.h"
#include "record/advice.h"

#define REDRAW_NS (200 * NS_PER_MS)
#define SLOW_DETACH_SITES 10
#define SECONDS_PER_SLOW_DETACH 0.1

struct output_news {
	uint64_t parts;
	bool failure;
};

static struct traceprobe_session_status session_status(const struct record_display *display)
{
	struct traceprobe_session_status status = { .size = sizeof(status) };

	traceprobe_session_get_status(display->session, &status);
	return status;
}

static struct traceprobe_output_status output_status(const struct record_display *display,
						     size_t index)
{
	struct traceprobe_output_status status = { .size = sizeof(status) };

	traceprobe_session_get_output_status(display->session, index, &status);
	return status;
}

static char *targets_describe(const struct traceprobe_session_options *options,
			      const struct traceprobe_session_status *status)
{
	if (options->command)
		return must_format("%s (pid %d)", options->command[0], status->command_pid);
	if (options->comms || options->cgroups || options->units)
		return status->pid_count
			       ? must_format("%zu matching %s, and any that start later",
					     status->pid_count,
					     status->pid_count == 1 ? "process" : "processes")
			       : must_format("what matches once it starts: nothing does yet");
	return options->pid_count == 1 ? must_format("pid %d", options->pids[0])
				       : must_format("%zu processes", options->pid_count);
}

static void print_first_line(const struct record_display *display)
{
	const struct traceprobe_session_options *options = &display->options->session;
	struct traceprobe_session_status status = session_status(display);
	char *target = targets_describe(options, &status);

	message_print("recording %s%s%s", target, status.paused ? ", paused" : "",
		      options->command || display->options->duration_ns ? "" : "; Ctrl-C stops");
	free(target);
	record_advise(options, &status);
}

void record_display_init(struct record_display *display, struct traceprobe_session *session,
			 const struct record_options *options)
{
	*display = (struct record_display){
		.session = session,
		.options = options,
		.told = must_have(calloc(options->output_count, sizeof(*display->told))),
	};
	if (options->session.command_stdout_to_stderr)
		live_leave_stdout_alone();
	/* On a terminal it would otherwise come after a command's prompt. */
	display->has_begun = options->session.command && isatty(STDERR_FILENO);
	if (display->has_begun)
		print_first_line(display);
}

void record_display_start(struct record_display *display)
{
	if (!display->has_begun)
		print_first_line(display);
}

static void tell_failure(struct output_news *told, const struct traceprobe_output_status *status)
{
	if (status->error && !told->failure)
		message_print("%s", status->error->message);
	told->failure = status->error;
}

static void draw_live_line(struct record_display *display, uint64_t elapsed_ns)
{
	struct traceprobe_session_status status = session_status(display);
	double seconds = (double)(elapsed_ns - display->previous_ns) / NS_PER_S;

	if (status.phase == TRACEPROBE_PHASE_RECORDING) {
		live_draw("%.1f s  %" PRIu64 " events  %.0f/s  %" PRIu64 " lost%s",
			  (double)elapsed_ns / NS_PER_S, status.events,
			  (double)(status.events - display->previous_events) / seconds, status.lost,
			  status.paused ? "  paused" : "");
	} else if (status.backlog) {
		display->largest_backlog = MAX(display->largest_backlog, status.backlog);
		live_draw_bar("writing", display->largest_backlog - status.backlog,
			      display->largest_backlog);
	} else {
		/* The outputs have taken every record, and are still at work on them. */
		live_draw("writing the last events");
	}
	display->previous_ns = elapsed_ns;
	display->previous_events = status.events;
}

void record_display_update(struct record_display *display, uint64_t elapsed_ns, bool has_command)
{
	struct traceprobe_session_status session = session_status(display);
	bool is_recording = session.phase == TRACEPROBE_PHASE_RECORDING;

	display->most_sites = MAX(display->most_sites, session.sites);
	for (size_t i = 0; i < display->options->output_count; i++) {
		struct traceprobe_output_status status = output_status(display, i);

		if (is_recording && display->options->outputs[i].flight_recorder_size &&
		    status.parts > display->told[i].parts)
			message_print("flight recorder: saving %s", status.path);
		display->told[i].parts = status.parts;
		tell_failure(&display->told[i], &status);
	}
	/* A command that we launched has the same terminal, and may have a prompt on it. */
	if (elapsed_ns - display->previous_ns >= REDRAW_NS && !has_command)
		draw_live_line(display, elapsed_ns);
}

static void print_how_to_open(const struct traceprobe_output_status *status)
{
	const char *hint = traceprobe_format_find(status->format, NULL)->hint, *name;
	struct stat file;
	char *word;

	if (!hint || !strcmp(status->path, "-") || stat(status->path, &file) < 0 ||
	    !(S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)))
		return;
	word = quote_for_shell(status->path);
	name = strstr(hint, "FILE");
	if (name)
		message_print("%.*s%s%s", (int)(name - hint), hint, word, name + strlen("FILE"));
	else
		message_print("%s", hint);
	free(word);
}

static void print_closing_line(const struct traceprobe_output_status *status)
{
	if (status->error && !status->parts)
		return;
	message_print("wrote %s: %" PRIu64 " events, %" PRIu64 " lost", status->path,
		      status->events, status->lost);
	if (status->parts > 1)
		message_print("that is the last of %" PRIu64
			      " files, and the counts are for them all",
			      status->parts);
	print_how_to_open(status);
}

static void explain_silence(const struct record_display *display, bool is_paused)
{
	if (is_paused)
		message_print("there were no events, as the session was paused");
	else if (display->options->session.min_duration_ns && display->most_sites)
		message_print("no selected site ran, or no span lasted as long as --min-duration");
	else if (display->most_sites)
		message_print("the selected sites were in place, and none of them ran");
	else
		message_print(
			"no selected site ran: \"traceprobe list\" shows the sites that there "
			"are, and -c kernel needs none");
}

bool record_display_finish(struct record_display *display)
{
	struct traceprobe_session_status session = session_status(display);
	bool failed = false;

	live_erase();
	for (size_t i = 0; i < display->options->output_count; i++) {
		struct traceprobe_output_status status = output_status(display, i);

		tell_failure(&display->told[i], &status);
		print_closing_line(&status);
		failed |= status.error != NULL;
	}
	if (!session.events && !session.lost && !failed)
		explain_silence(display, session.paused);
	if (session.lost)
		message_print(
			"to lose fewer, raise --buffer-size, or record less with -c, --min-duration or --sample");
	if (session.slow_detach && session.sites >= SLOW_DETACH_SITES)
		message_print(
			"the trace is complete; this kernel takes up to %.0f s to detach from %" PRIu64
			" sites",
			(double)session.sites * SECONDS_PER_SLOW_DETACH, session.sites);
	return !failed;
}
