/* Lines of text that are safe for a terminal, each in one style. A zeroed sheet is empty. */
#pragma once

#include <stdio.h>

enum line_style {
	LINE_PLAIN,
	LINE_TITLE,
	LINE_HEADINGS,
	LINE_SELECTED,
	LINE_WARNING,
	LINE_FAINT,
};

struct sheet {
	struct line {
		char *text;
		enum line_style style;
	} * lines;
	size_t count;
};

void sheet_add(struct sheet *sheet, enum line_style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* `name` is cut or padded to `width` columns, and the rest follows it. */
void sheet_add_row(struct sheet *sheet, enum line_style style, const char *name, size_t width,
		   const char *rest);

void sheet_print(const struct sheet *sheet, FILE *to);
void sheet_free(struct sheet *sheet);
