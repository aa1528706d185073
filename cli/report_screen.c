#include "report_screen.h"

#include <float.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "message.h"
#include "value.h"

#define DEFAULT_WIDTH 80
#define NS_PER_S 1000000000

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
	if (value_parse_count(getenv("COLUMNS") ?: "", &columns))
		screen.width = columns;
	screen.limit = screen.width;
	return screen;
}

size_t screen_measure(const char *text)
{
	return message_escape(NULL, text, strlen(text));
}

/* How many bytes of the text fit in that many columns. */
static size_t fitting_size(const char *text, size_t columns)
{
	size_t size = 0, whole = strlen(text);

	while (size < whole) {
		size_t length = mbrlen(text + size, whole - size, &(mbstate_t){ 0 }), width;

		length = length <= whole - size ? length : 1;
		width = message_escape(NULL, text + size, length);
		if (width > columns)
			break;
		columns -= width;
		size += length;
	}
	return size;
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
	screen->column +=
		message_escape(stdout, text, is_cut ? fitting_size(text, room - 1) : strlen(text));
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
	int size;

	va_start(args, format);
	size = vasprintf(&text, format, args);
	va_end(args);
	screen_put(screen, style, must_have(size < 0 ? NULL : text));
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

static char *show_value(const struct traceprobe_arg *arg)
{
	switch (arg->type) {
	case TRACEPROBE_TYPE_STRING:
		return value_format("\"%s\"", arg->value.text.data);
	case TRACEPROBE_TYPE_CUT_STRING:
		return value_format("\"%s…\"", arg->value.text.data);
	case TRACEPROBE_TYPE_JSON:
		return value_format("%s", arg->value.text.data);
	default:
		return value_format("%s", word_of_value(arg).text);
	}
}

void screen_put_args(struct screen *screen, const struct traceprobe_arg *args, size_t count,
		     size_t indent)
{
	for (const struct traceprobe_arg *arg = args; arg < args + count; arg++) {
		char *value = show_value(arg);

		screen_make_room(screen, screen_measure(arg->key.data) + 1 + screen_measure(value),
				 indent);
		screen_print(screen, DIM, "%s=", arg->key.data);
		screen_put(screen, PLAIN, value);
		screen_move_to(screen, screen->column + 1);
		free(value);
	}
}

__attribute__((format(printf, 1, 2))) static struct word word_of(const char *format, ...)
{
	struct word word;
	va_list args;

	va_start(args, format);
	vsnprintf(word.text, sizeof(word.text), format, args);
	va_end(args);
	return word;
}

struct word word_of_duration(uint64_t ns)
{
	static const struct {
		const char *name;
		double in_next;
	} units[] = { { "ns", 1000 }, { "us", 1000 }, { "ms", 1000 },
		      { "s", 60 },    { "m", 60 },    { "h", 0 } };
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 999.5 && units[unit].in_next; unit++)
		value /= units[unit].in_next;
	return word_of("%.*f%s",
		       !unit || value >= 99.95 ? 0
		       : value >= 9.995	       ? 1
					       : 2,
		       value, units[unit].name);
}

struct word word_of_moment(uint64_t ns)
{
	return word_of("%" PRIu64 ".%06" PRIu64 "s", ns / NS_PER_S, ns % NS_PER_S / 1000);
}

struct word word_of_count(uint64_t count)
{
	struct word digits = word_of("%" PRIu64, count), word = { "" };
	char *to = word.text;

	for (size_t left = strlen(digits.text), i = 0; left; left--) {
		*to++ = digits.text[i++];
		if (left > 1 && left % 3 == 1)
			*to++ = ',';
	}
	return word;
}

struct word word_of_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100 * (double)part / (double)whole : 0;

	return part && percent < 1 ? word_of("<1%%") : word_of("%.0f%%", percent);
}

struct word word_of_value(const struct traceprobe_arg *arg)
{
	switch (arg->type) {
	case TRACEPROBE_TYPE_INT:
		return word_of("%" PRId64, arg->value.i);
	case TRACEPROBE_TYPE_UINT:
		return word_of("%" PRIu64, arg->value.u);
	case TRACEPROBE_TYPE_BOOL:
		return word_of("%s", arg->value.u ? "true" : "false");
	case TRACEPROBE_TYPE_FLOAT:
		return word_of("%.*g", FLT_DIG, arg->value.d);
	case TRACEPROBE_TYPE_DOUBLE:
		return word_of("%.*g", DBL_DIG, arg->value.d);
	case TRACEPROBE_TYPE_POINTER:
		return word_of("0x%" PRIx64, arg->value.u);
	case TRACEPROBE_TYPE_NULL:
		return word_of("null");
	default:
		return word_of("<unreadable>");
	}
}
