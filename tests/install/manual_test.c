/* --help, the man page, the docs and the completions all tell of the same program. */
#include <stdlib.h>

#include "consumer.h"
#include "support/array.h"

#define OPTIONS "| { grep -oP '(?<![\\w-])(--[a-z][a-z-]+|-[a-z])\\b' || true; } | sort -u"

static const char *const commands[] = { "record", "list", "ctl",   "convert", "report",
					"top",	  "open", "agent", "doctor" };

/* The options in the left column of these commands' help. */
static const char *options_in_help(const char *names)
{
	return shell(format("for name in %s; do traceprobe $name --help | sed -E '/^Examples/,$d;"
			    " /^ {1,6}[^ ]/!d; s/^ +//; s/  .*//; /--help/d'; done" OPTIONS,
			    names));
}

TEST(manual, help_lists_the_commands_that_are_checked_here)
{
	const char *expected = "";

	install_this_build();
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		expected = format("%s%s\n", expected, commands[i]);
	cr_assert_str_eq(shell("traceprobe --help | sed -nE 's/^  ([a-z]+)  +.*/\\1/p'"), expected);
	assert_contains(options_in_help("record"), "--no-follow\n--normalize\n");
}

TEST(manual, the_man_page_has_each_commands_options)
{
	install_this_build();
	setenv("PAGE", format("%s/share/man/man1/traceprobe.1", getenv("TREE")), 1);
	cr_assert_str_eq(shell("groff -man -Tutf8 -ww -z \"$PAGE\" 2>&1"), "");
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const char *listed =
			shell(format("sed -n '/^.SS %s$/,/^.S[SH] /{/^.TP/{n;p}}' \"$PAGE\" |"
				     " sed -E 's/\\\\f.|\\\\//g'" OPTIONS,
				     commands[i]));

		cr_expect_str_eq(listed, options_in_help(commands[i]), "%s has:\n%s\nits help:\n%s",
				 commands[i], listed, options_in_help(commands[i]));
	}
}

static void assert_page_tables(const char *page, const char *its_commands)
{
	const char *listed = shell(
		format("sed -nE '/--help/d; s/^\\| (`(-[a-z]|--|\\w+ \\[--)[^|]*)\\|.*/\\1/p' "
		       "\"$SOURCE/docs/%s\"" OPTIONS,
		       page));
	const char *helped = options_in_help(its_commands);

	cr_expect_str_eq(listed, helped, "%s has:\n%s\n--help has:\n%s", page, listed, helped);
}

TEST(manual, the_pages_tables_have_the_options)
{
	install_this_build();
	assert_page_tables("cli.md", "record list ctl doctor");
	assert_page_tables("report.md", "convert report");
}

/* Types the line and a tab into an interactive shell, and returns the line as it then stands. */
static const char *complete(const char *shell_name, const char *line)
{
	return process_expect(RUN("zsh", "-f", source_path("tests/install/press-tab.zsh"),
				  shell_name, format("traceprobe %s", line)),
			      0)
		->out.text;
}

static void assert_completes(const char *shell_name)
{
	require_program("zsh");
	install_this_build();
	struct process *server = START(DEMO, "--seconds", "60");

	process_await_error(server, "server: pid");
	const char *const lines[][2] = {
		{ "con", "vert" },
		{ "record --flight", "-recorder" },
		{ "convert --format per", "fetto" },
		{ "ctl web sn", "apshot" },
		{ "report roo", "t/" },
		{ format("record -p %s -c po", server->id), "ol" },
		{ format("record --pid=%s --categories=db,-http.h", server->id), "eaders" },
	};

	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		const char *completed = complete(shell_name, lines[i][0]);

		cr_expect_str_eq(completed, format("traceprobe %s%s\n", lines[i][0], lines[i][1]),
				 "\"%s\" became: %s", lines[i][0], completed);
	}
}

TEST(completion, bash_offers_commands_options_and_categories)
{
	assert_completes("bash");
}

TEST(completion, zsh_offers_commands_options_and_categories)
{
	assert_completes("zsh");
}
