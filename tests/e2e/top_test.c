/* traceprobe top, in tmux and in a pipe. */
#include <stdlib.h>

#include "served.h"

#define TMUX(...) process_expect(RUN("tmux", "-S", "tmux", __VA_ARGS__), 0)
#define PRESS(...) TMUX("send-keys", __VA_ARGS__)

/* In 80 by 24. The shell then says whether the terminal's settings are as they were. */
static void top_start(const char *arguments)
{
	uint64_t deadline = 0;

	require_program("tmux");
	START("env", "SHELL=/bin/sh", "LC_ALL=C.UTF-8", "tmux", "-S", "tmux", "-f", "/dev/null",
	      "-D");
	while (RUN("tmux", "-S", "tmux", "-N", "list-sessions")->status)
		test_retry(&deadline, "tmux");
	file_write_text("script", format("ulimit -c 0; trap : INT; before=$(stty -g)\n"
					 "sh -c 'echo $$ >pid; exec \"$@\"' sh '%s' top %s\n"
					 "echo status $?\n"
					 "[ $before = $(stty -g) ] && echo restored; read line\n",
					 cli_path(), arguments));
	TMUX("new-session", "-d", "-x", "80", "-y", "24", "sh script");
}

static const char *screen_until(const char *part, bool is_there)
{
	uint64_t deadline = 0;
	const char *screen;

	while ((strstr(screen = TMUX("capture-pane", "-pJ")->out.text, part) != NULL) != is_there)
		test_retry(&deadline, format("a change of \"%s\" in:\n%s", part, screen));
	return screen;
}

#define screen_with(part) screen_until(part, true)
#define screen_without(part) screen_until(part, false)

static void assert_before(const char *text, const char *first, const char *second)
{
	assert_contains(text, first);
	assert_contains(text, second);
	cr_assert(strstr(text, first) < strstr(text, second), "%s", text);
}

static void assert_restored(int status)
{
	assert_contains(screen_with("restored"), format("status %d", status));
	assert_text(
		TMUX("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_flag}")->out.text,
		"0 1 0\n");
}

TEST(top, keys_sort_filter_pause_open_and_quit)
{
	struct process *shop = shop_start();
	const char *screen;

	top_start(format("-c http,queue --by path --window 60s -p %s", shop->id));
	screen_with("q quit");
	process_ask(shop, "get 1 300000 /slow");
	process_ask(shop, "get 20 0 /\033[2Jquick");
	process_ask(shop, "depth 77");
	screen = screen_with("in all: 43 events, 0 lost | 1 process");
	assert_before(screen, "handle path=\"/slow\"", "handle path=\"/\\x1b[2J");
	assert_before(screen, "SLOWEST", "queue depth");
	assert_contains(strstr(screen, "queue depth"), " 77 ");
	PRESS("s", "s");
	assert_before(screen_with(">RATE/s"), "[2J", "/slow");

	PRESS("/", "SLOWX", "BSpace", "Enter");
	screen = screen_with("only names with \"SLOW\"");
	cr_assert(strstr(screen, "/slow") && !strstr(screen, "[2J"), "%s", screen);
	PRESS("Escape");
	screen_without("only names");

	PRESS("Down", "Enter");
	assert_contains(screen_with("FROM"), "path=\"/slow\" statusCode=200");
	PRESS("Enter", "p");
	screen_with("PAUSED");
	process_ask(shop, "depth 78");
	RUN("sleep", "1.2");
	assert_contains(screen_with("PAUSED"), "in all: 43 events");
	PRESS("p");
	screen_with("in all: 44 events");
	for (int size = 1; size < 14; size += 3)
		TMUX("resize-window", "-x", format("%d", size), "-y", format("%d", size));
	TMUX("resize-window", "-x", "100", "-y", "30");
	screen_with("path=\"/\\x1b[2Jquick\" ");
	PRESS("q");
	assert_restored(0);
	assert_text(process_ask(shop, "depth 1"), "ok");
}

static void assert_restored_after(int signal, int status)
{
	top_start(format("-p %s", shop_start()->id));
	screen_with("q quit");
	cr_assert_eq(kill((pid_t)strtol(file_read("pid", NULL), NULL, 10), signal), 0);
	assert_restored(status);
}

TEST(top, the_terminal_is_restored_after_sigterm)
{
	assert_restored_after(SIGTERM, 0);
}

TEST(top, the_terminal_is_restored_after_a_fatal_signal)
{
	assert_restored_after(SIGQUIT, 128 + SIGQUIT);
}

TEST(top, a_command_has_no_keys_and_its_output_comes_after_the_screen)
{
	const char *screen;

	file_write_text("command", format("echo get 2 0 /a | '%s'; cat; echo last words >&2\n"
					  "until [ -e go ]; do sleep 0.05; done; exit 7\n",
					  FIXTURE("shop.c", DIRECT)));
	top_start("sh command");
	screen_with("q quit");
	cr_assert_null(strstr(screen_with("http handle"), "ready"));
	file_write_text("go", "");
	assert_restored(7);
	screen = screen_with("restored");
	assert_before(screen, "ready", "last words");
	assert_before(screen, "last words", "in all: 8 events");
}

TEST(top, a_pipe_gets_tables_each_second_and_old_spans_leave_them)
{
	struct process *shop = shop_start();
	struct process *top =
		record_await(CLI_START("top", "--window", "1s", "--sort", "name", "--by", "path",
				       "--normalize", "-p", shop->id));
	const char *line;

	process_ask(shop, "depth 5");
	process_ask(shop, "paths 50");
	while (!strstr(line = process_read_line(top), "db query"))
		cr_assert_null(strstr(line, "http handle"));
	assert_contains(process_read_line(top), "http handle path=\"/users/?\" ");
	while (!strstr(line = process_read_line(top), "no span has ended"))
		cr_assert_null(strchr(line, '\033'));
	process_finish(shop);
	line = process_expect(top, 0)->out.text + top->out.taken;
	assert_contains(line, "queue depth");
	assert_contains(line, "in all: 201 events, 0 lost");
}

TEST(top, it_ends_when_its_reader_has_had_enough)
{
	struct process *shell = RUN("bash", "-o", "pipefail", "-c", "\"$0\" top -p $1 | true",
				    cli_path(), shop_start()->id);

	process_expect(shell, 0);
}

TEST(top, mistakes_are_named)
{
	assert_refused(CLI("top"), 2, "traceprobe top --help");
	assert_refused(CLI("top", "-o", "t.json", "true"), 2, "--output is for");
	assert_refused(CLI("top", "--sort", "size", "true"), 2, "cannot sort by \"size\"");
	assert_refused(CLI("top", "--window", "2m", "true"), 2, "from 1s to 60s");
	assert_refused(CLI("top", "--normalize", "true"), 2, "--normalize changes");
}
