/* Lines on stdout that fit the terminal. Text is escaped, and a pipe gets it whole and plain. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "report/word.h"

enum style {
	PLAIN,
	BOLD,
	DIM,
	RED,
	GREEN,
	YELLOW,
	BLUE,
	MAGENTA,
	CYAN
};

struct screen {
	size_t width;  /* SIZE_MAX if lines may be of any length */
	size_t limit;  /* the column at which text is cut for now: the width, or a cell's end */
	size_t column; /* where the next text goes */
	size_t owed;   /* spaces before that column which are written only if text follows */
	bool colour;
};

struct screen screen_open(void);
size_t screen_measure(const char *text);

/* What does not fit ends in an ellipsis. */
void screen_put(struct screen *screen, enum style style, const char *text);
void screen_print(struct screen *screen, enum style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void screen_put_right(struct screen *screen, enum style style, const char *text, size_t width);
void screen_move_to(struct screen *screen, size_t column);
void screen_end_line(struct screen *screen);

/* Goes to a new line, at `indent`, if `width` more columns would not fit on this one. */
void screen_make_room(struct screen *screen, size_t width, size_t indent);

/* Puts the text two columns on, or on a new line at `indent`, and frees it. */
void screen_put_item(struct screen *screen, enum style style, char *text, size_t indent);

/* An empty line, and then a section's title. */
void screen_put_title(struct screen *screen, const char *title);

/* A value as it is shown, strings in quotes. The caller frees it. */
char *screen_show_value(const struct traceprobe_arg *arg);

/* key=value pairs, wrapped to `indent`. */
void screen_put_args(struct screen *screen, const struct traceprobe_arg *args, size_t count,
		     size_t indent);
