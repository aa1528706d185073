#include "top/terminal.h"

#include <curses.h>
#include <signal.h>
#include <stdlib.h>
#include <term.h>
#include <unistd.h>

/* term.h names every capability by a macro. */
#undef columns
#undef lines

#include "quote.h"

#define ESCAPE_DELAY_MS 25
#define WARNING_PAIR 1

static SCREEN *screen;

bool terminal_is_usable(void)
{
	int found;
	bool is_usable;

	if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &found) != OK)
		return false;
	is_usable = cursor_address != NULL;
	del_curterm(cur_term);
	return is_usable;
}

void terminal_close(void)
{
	if (screen)
		endwin();
	screen = NULL;
}

static void die_of(int number)
{
	terminal_close();
	raise(number);
}

/* The signals that the session waits for are blocked, and end it in good order. */
static void catch_fatal_signals(void)
{
	const struct sigaction catching = { .sa_handler = die_of, .sa_flags = SA_RESETHAND };

	for (int number = 1; number <= SIGRTMAX; number++) {
		bool is_fatal = number != SIGCHLD && number != SIGCONT && number != SIGURG &&
				number != SIGWINCH && number != SIGTSTP && number != SIGTTIN &&
				number != SIGTTOU;
		struct sigaction old;

		if (is_fatal && !sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(number, &catching, NULL);
	}
}

bool terminal_open(void)
{
	/* A stdin that is no terminal is the command's. */
	screen = newterm(NULL, stdout, isatty(STDIN_FILENO) ? stdin : stdout);
	if (!screen)
		return false;
	atexit(terminal_close);
	catch_fatal_signals();
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	if (has_colors() && !*(getenv("NO_COLOR") ?: "") && start_color() == OK &&
	    use_default_colors() == OK)
		init_pair(WARNING_PAIR, COLOR_RED, -1);
	return true;
}

void terminal_get_size(size_t *width, size_t *height)
{
	*width = (size_t)COLS;
	*height = (size_t)LINES;
}

static void show_line(int row, const struct line *line)
{
	static const attr_t looks[] = {
		[LINE_PLAIN] = A_NORMAL,
		[LINE_TITLE] = A_BOLD,
		[LINE_HEADINGS] = A_BOLD | A_UNDERLINE,
		[LINE_SELECTED] = A_REVERSE,
		[LINE_WARNING] = A_BOLD,
		[LINE_FAINT] = A_DIM,
	};

	if (move(row, 0) != OK)
		return;
	clrtoeol();
	attrset(looks[line->style] | (line->style == LINE_WARNING ? COLOR_PAIR(WARNING_PAIR) : 0));
	addnstr(line->text, (int)quote_fitting_size(line->text, (size_t)COLS));
}

void terminal_show(const struct sheet *body, const struct sheet *footer)
{
	erase();
	for (size_t i = 0; i < body->count; i++)
		show_line((int)i, &body->lines[i]);
	for (size_t i = 0; i < footer->count; i++)
		show_line(LINES - (int)(footer->count - i), &footer->lines[i]);
	refresh();
}

int terminal_read_key(void)
{
	return getch();
}
