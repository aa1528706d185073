#include "report/screen.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "must.h"
#include "option.h"
#include "quote.h"

#define DEFAULT_WIDTH 80

struct screen screen_open(void)
{
	const char *term = getenv("TERM"), *no_colour = getenv("NO_COLOR");
	struct screen screen = { .width = SIZE_MAX };
	struct winsize window;
	uint64_t columns;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &window)) {
		screen.width = window.ws_col ?: DEFAULT_WIDTH;
		screen.colour = !(no_colour && *no_colour) && !(term && !strcmp(term, "dumb"));
	}
	if (option_parse_count(getenv("COLUMNS") ?: "", &columns))
		screen.width = columns;
	screen.limit = screen.width;
	return screen;
}

size_t screen_measure(const char *text)
{
	return quote_for_terminal(NULL, text, strlen(text));
}

void screen_put(struct screen *screen, enum style style, const char *text)
{
	static const int codes[] = { [BOLD] = 1,    [DIM] = 2,	 [RED] = 31,	 [GREEN] = 32,
				     [YELLOW] = 33, [BLUE] = 34, [MAGENTA] = 35, [CYAN] = 36 };
	size_t room = screen->limit - MIN(screen->column, screen->limit);
	bool styled = screen->colour && style != PLAIN, is_cut = screen_measure(text) > room;

	if (!room || !*text)
		return;
	printf("%*s", (int)screen->owed, "");
	screen->owed = 0;
	if (styled)
		printf("\033[%dm", codes[style]);
	screen->column += quote_for_terminal(
		stdout, text, is_cut ? quote_fitting_size(text, room - 1) : strlen(text));
	if (is_cut) {
		fputs("…", stdout);
		screen->column++;
		screen_move_to(screen, screen->limit);
	}
	if (styled)
		fputs("\033[m", stdout);
}

void screen_print(struct screen *screen, enum style style, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = must_format_list(format, args);
	va_end(args);
	screen_put(screen, style, text);
	free(text);
}

void screen_move_to(struct screen *screen, size_t column)
{
	if (column > screen->column) {
		screen->owed += column - screen->column;
		screen->column = column;
	}
}

void screen_put_right(struct screen *screen, enum style style, const char *text, size_t width)
{
	screen_move_to(screen, screen->column + width - MIN(screen_measure(text), width));
	screen_put(screen, style, text);
}

void screen_end_line(struct screen *screen)
{
	putchar('\n');
	screen->column = screen->owed = 0;
}

void screen_make_room(struct screen *screen, size_t width, size_t indent)
{
	if (screen->column > indent && screen->column + width > screen->width)
		screen_end_line(screen);
	screen_move_to(screen, indent);
}

void screen_put_item(struct screen *screen, enum style style, char *text, size_t indent)
{
	screen_move_to(screen, screen->column + 2);
	screen_make_room(screen, screen_measure(text), indent);
	screen_put(screen, style, text);
	free(text);
}

void screen_put_title(struct screen *screen, const char *title)
{
	screen_end_line(screen);
	screen_put(screen, BOLD, title);
	screen_end_line(screen);
}

char *screen_show_value(const struct traceprobe_arg *arg)
{
	switch (arg->type) {
	case TRACEPROBE_TYPE_STRING:
		return must_format("\"%s\"", arg->value.text.data);
	case TRACEPROBE_TYPE_CUT_STRING:
		return must_format("\"%s…\"", arg->value.text.data);
	case TRACEPROBE_TYPE_JSON:
		return must_format("%s", arg->value.text.data);
	default:
		return must_format("%s", word_of_value(arg).text);
	}
}

void screen_put_args(struct screen *screen, const struct traceprobe_arg *args, size_t count,
		     size_t indent)
{
	for (const struct traceprobe_arg *arg = args; arg < args + count; arg++) {
		char *value = screen_show_value(arg);

		screen_make_room(screen, screen_measure(arg->key.data) + 1 + screen_measure(value),
				 indent);
		screen_print(screen, DIM, "%s=", arg->key.data);
		screen_put(screen, PLAIN, value);
		screen_move_to(screen, screen->column + 1);
		free(value);
	}
}
