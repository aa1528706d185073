/* What top shows of a snapshot, on a screen or as a printed table. */
#pragma once

#include "analysis/order.h"
#include "top/sheet.h"
#include "top/window.h"

#define LAYOUT_COLUMNS 6

/* The figures of a row of spans, from the left. */
extern const struct layout_column {
	const char *name;
	enum sort_key key;
} layout_columns[LAYOUT_COLUMNS];

/* What the user has chosen. Rows change places, so one is known by its label. */
struct choices {
	size_t sort;	  /* an index of layout_columns, whose first is the name */
	char filter[128]; /* a part of the label, in any letter case */
	char *selected;	  /* NULL: the first row, whichever that is */
	ptrdiff_t move;	  /* by how many rows the next layout is to move the selection */
	size_t first_shown;
	bool is_open, is_paused, is_typing;
};

/* A `height` of 0 is for printing: every row, however wide, and none selected. */
void layout_draw(struct sheet *sheet, const struct snapshot *snapshot, struct choices *choices,
		 size_t width, size_t height);
