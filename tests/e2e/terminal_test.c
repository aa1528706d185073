/* The line that record and convert redraw on a terminal. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "harness.h"

#define ERASE "\r\033[K"

/* Runs the script on a terminal, whose screen is the process's stderr. "$CLI" is ours. */
static struct process *terminal_start(const char *script)
{
	require_program("script");
	return START("env", format("CLI=%s", cli_path()), "SHELL=/bin/sh", "sh", "-c",
		     "exec script -qefc \"$0\" /dev/null >&2", script);
}

static const char *terminal_finish(struct process *terminal)
{
	return process_expect(process_wait(terminal), 0)->err.text;
}

/* The first line that was drawn with `part` in it, without its controls. */
static const char *line_with(struct process *terminal, const char *part)
{
	const char *start, *end;

	process_await_error(terminal, format("%s\033[K", part));
	end = strstr(terminal->err.text, format("%s\033[K", part)) + strlen(part);
	start = memrchr(terminal->err.text, '\r', (size_t)(end - terminal->err.text));
	cr_assert_not_null(start);
	return format("%.*s", (int)(end - start - 1), start + 1);
}

static struct process *record_on_terminal(const char *setup, const struct process *target,
					  const char *options)
{
	require_privileges();
	return record_await(
		terminal_start(format("%s \"$CLI\" record -p %s %s", setup, target->id, options)));
}

TEST(terminal, the_live_line_follows_the_session_and_gives_way_to_the_closing_line)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));
	const char *name = format("terminal-%s", target->id);
	struct process *terminal =
		record_on_terminal("exec", target, format("--name %s -o t.json", name));
	char *rest;

	process_ask(target, "tick 7");
	cr_assert_gt(strtod(line_with(terminal, " 7 events  0/s  0 lost"), &rest), 0);
	assert_text(rest, " s  7 events  0/s  0 lost");
	process_expect(CLI("ctl", name, "pause"), 0);
	line_with(terminal, " 7 events  0/s  0 lost  paused");
	process_finish(target);
	assert_contains(terminal_finish(terminal), ERASE "traceprobe: wrote t.json: 7 events");
}

TEST(terminal, the_live_line_never_wraps)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));
	struct process *terminal = record_on_terminal("stty cols 12; exec", target, "-o t.json");

	cr_assert_eq(strlen(line_with(terminal, "")), 11);
}

TEST(terminal, a_bar_shows_a_slow_output_catching_up)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", BUFFERED)), *reader, *terminal;

	cr_assert_eq(mkfifo("pipe", 0600), 0);
	reader = START(
		"sh", "-c",
		"exec 3<pipe; head -c 100000 <&3 >t; echo stalled; read line; exec cat <&3 >t");
	terminal = record_on_terminal("exec", target, "-o pipe");
	process_ask(target, "tick 50000");
	process_read_line(reader);
	/* By the next redraw the output is stuck, so all that follows has to wait. */
	terminal->err.taken = terminal->err.size;
	process_await_error(terminal, " lost\033[K");
	process_ask(target, "tick 50000");
	process_finish(target);
	assert_text(line_with(terminal, "%"), "writing [------------------------]   0%");
	process_expect(process_finish(reader), 0);
	assert_contains(terminal_finish(terminal), ERASE "traceprobe: wrote pipe: 100000 events");
}

TEST(terminal, a_trace_on_the_same_terminal_gets_no_live_line)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", DIRECT));
	const char *screen =
		terminal_finish(record_on_terminal("exec", target, "-d 0.5 --format text -o -"));

	assert_contains(screen, "traceprobe: wrote -: ");
	cr_assert_null(strchr(screen, '\033'), "%s", screen);
}

/* The pause comes after more than one read's worth, so the job is slow enough to show progress. */
static const char *convert_slowly(const char *before, const char *after)
{
	return terminal_finish(terminal_start(format(
		"%s (printf '[%%3000000s' ''; sleep 0.4; printf ']') | \"$CLI\" convert - %s",
		before, after)));
}

TEST(terminal, a_long_conversion_shows_that_it_is_reading)
{
	const char *screen = convert_slowly("", "-o t.json");

	assert_contains(screen, "\rreading ");
	assert_contains(screen, ERASE "traceprobe: wrote t.json: ");
}

TEST(terminal, a_conversion_draws_nothing_from_the_background_or_into_its_own_output)
{
	assert_text(convert_slowly("set -m;", "-o t.json & wait $! 2>/dev/null"),
		    "traceprobe: wrote t.json: 0 events, 0 lost\r\n");
	cr_assert_null(strchr(convert_slowly("", "-o -"), '\033'));
}

TEST(terminal, a_commands_prompt_is_the_last_thing_on_it)
{
	struct process *terminal = terminal_start(
		"exec \"$CLI\" record -o t.json -- sh -c 'printf Name?; sleep 0.5; printf Ann'");

	assert_contains(terminal_finish(terminal), "\nName?Ann");
}
