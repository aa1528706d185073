/* traceprobe top */
#include <signal.h>
#include <strings.h>
#include <sys/param.h>

#include "clock.h"
#include "command.h"
#include "live.h"
#include "message.h"
#include "record/view.h"
#include "support/cleanup.h"
#include "top/console.h"
#include "top/keys.h"
#include "top/terminal.h"

#define DEFAULT_SECONDS 5

enum top_mode {
	TOP_PRINTING,
	TOP_BEFORE_SCREEN,
	TOP_ON_SCREEN,
	TOP_LEAVING,
};

struct top {
	struct record_view view;
	struct traceprobe_session *session;
	enum top_mode mode;
	struct window window;
	struct snapshot snapshot;
	struct choices choices;
	uint64_t next_second_ns;
	int write_status;
};

static const char help[] =
	"Usage: traceprobe top [options] -- COMMAND [ARG...]\n"
	"       traceprobe top [options] -p PID[,PID...]\n"
	"Shows the spans of the last seconds, live: rates, percentiles and the slowest, with counters\n"
	"and losses. When stdout is no terminal, it prints the tables each second.\n"
	"\n"
	"Options:\n"
	"      --by KEY[,KEY...]  a row for each value of an argument, thread or process\n"
	"      --normalize        in those values, numbers, ids and quoted literals become ?\n"
	"      --sort KEY         self (default), rate, p50, p99, max or name\n"
	"      --window TIME      how far back the figures go, from 1s to 60s (default 5s)\n"
	"It takes the options of \"traceprobe record --help\" that say what to record, such as -p,\n"
	"--comm, --unit, -c, -d, --function and --engine.\n"
	"\n"
	"Keys: s sorts, / filters, p pauses, Up and Down select, Enter opens a span, q quits.\n"
	"\n"
	"Examples:\n"
	"  traceprobe top -p 1234\n"
	"  traceprobe top -c http --by path --sort p99 -p 1234\n";

static struct traceprobe_session_status status_of(const struct top *top)
{
	struct traceprobe_session_status status = { .size = sizeof(status) };

	traceprobe_session_get_status(top->session, &status);
	return status;
}

static void draw_screen(struct top *top)
{
	AUTO_FREE char *last_line = console_last_line();
	struct sheet body = { 0 }, footer = { 0 };
	size_t width, height;

	terminal_get_size(&width, &height);
	sheet_add(&footer, LINE_FAINT, "%s", last_line);
	keys_draw(&footer, &top->choices);
	layout_draw(&body, &top->snapshot, &top->choices, width,
		    MAX(height, footer.count + 1) - footer.count);
	terminal_show(&body, &footer);
	sheet_free(&body);
	sheet_free(&footer);
}

/* As Ctrl-C does, so a command is asked to end too. */
static void quit(struct top *top)
{
	top->mode = TOP_LEAVING;
	kill(getpid(), SIGINT);
}

static void print_tables(struct top *top)
{
	struct choices choices = { .sort = top->choices.sort };
	struct sheet sheet = { 0 };

	layout_draw(&sheet, &top->snapshot, &choices, 0, 0);
	live_erase();
	sheet_print(&sheet, stdout);
	putchar('\n');
	sheet_free(&sheet);
	/* A reader that has had enough, as head has, is no failure. */
	if (fflush(stdout) != 0 || ferror(stdout)) {
		top->write_status = errno == EPIPE ? 0 : message_finish_stdout();
		quit(top);
	}
}

static void take_snapshot(struct top *top)
{
	struct traceprobe_session_status status = status_of(top);

	window_snapshot(&top->window, &status, &top->snapshot);
}

/* Whether a second has just ended. */
static bool follow_clock(struct top *top)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct traceprobe_session_status status;

	if (now_ns < top->next_second_ns)
		return false;
	top->next_second_ns = MAX(top->next_second_ns + NS_PER_S, now_ns + NS_PER_S / 2);
	if (!top->choices.is_paused)
		take_snapshot(top);
	status = status_of(top);
	window_advance(&top->window, &status);
	return true;
}

static void update_screen(struct top *top, bool is_stale)
{
	for (int key; (key = terminal_read_key()) >= 0; is_stale = true) {
		if (!keys_take(&top->choices, key)) {
			terminal_close();
			quit(top);
			return;
		}
	}
	if (is_stale)
		draw_screen(top);
}

static void top_update(struct record_view *view)
{
	struct top *top = (struct top *)view;
	bool is_new = !top->next_second_ns;

	if (is_new) {
		top->next_second_ns = clock_ns(CLOCK_MONOTONIC) + NS_PER_S;
		window_begin(&top->window);
		take_snapshot(top);
	}
	if (top->mode == TOP_BEFORE_SCREEN)
		top->mode = terminal_open() ? TOP_ON_SCREEN : TOP_PRINTING;
	if (top->mode == TOP_ON_SCREEN) {
		update_screen(top, follow_clock(top) || is_new);
		return;
	}
	console_replay();
	if (top->mode == TOP_PRINTING && follow_clock(top))
		print_tables(top);
}

static int top_open(struct record_view *view, struct traceprobe_session *session)
{
	struct top *top = (struct top *)view;
	struct traceprobe_error error;

	top->session = session;
	console_restore(STDIN_FILENO);
	console_restore(STDOUT_FILENO);
	if (traceprobe_session_listen(session, NULL, window_take, &top->window, &error) < 0)
		return message_failure(&error);
	return 0;
}

/* The last figures stay on the terminal, or a short command would show nothing. */
static void top_finish(struct record_view *view)
{
	struct top *top = (struct top *)view;

	terminal_close();
	console_replay();
	if (top->mode == TOP_LEAVING)
		return;
	take_snapshot(top);
	print_tables(top);
}

static int take_sort(struct choices *choices, const char *word)
{
	for (choices->sort = 0; choices->sort < LAYOUT_COLUMNS; choices->sort++)
		if (!strcasecmp(strcasecmp(word, "count") ? word : "rate",
				layout_columns[choices->sort].name))
			return 0;
	return message_usage("top", "cannot sort by \"%s\": use self, rate, p50, p99, max or name",
			     word);
}

static int run(struct record_options *options)
{
	struct top top = { .view = { top_open, top_update, top_finish, -1 } };
	uint64_t window_ns = options->window_ns ?: DEFAULT_SECONDS * NS_PER_S;
	int status = take_sort(&top.choices, options->sort ?: "self");

	if (status)
		return status;
	if (window_ns % NS_PER_S || window_ns > WINDOW_MOST_SECONDS * NS_PER_S)
		return message_usage("top", "--window takes whole seconds, from 1s to %ds",
				     WINDOW_MOST_SECONDS);
	top.mode = terminal_is_usable() ? TOP_BEFORE_SCREEN : TOP_PRINTING;
	if (top.mode == TOP_PRINTING)
		options->session.command_stdout_to_stderr = true;
	else if (!console_open(options->session.command))
		return EXIT_FAILURE;
	window_open(&top.window, &options->by, options->normalize, window_ns / NS_PER_S);
	status = record_run(options, &top.view);
	window_close(&top.window);
	tally_free(top.snapshot.tally);
	free(top.choices.selected);
	return status ?: top.write_status;
}

int top_main(int argc, char **argv)
{
	struct record_options options;
	int status = record_options_parse(&options, help, argc, argv);

	if (status == RECORD_GO_ON)
		status = run(&options);
	record_options_free(&options);
	return status;
}
