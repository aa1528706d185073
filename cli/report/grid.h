/* Tables whose rows are a category, a name and some figures, fitted to the screen. */
#pragma once

#include "report/screen.h"

#define GRID_MAX_COLUMNS 8

struct grid_row {
	const char *category, *name;
	char *tag; /* follows the name; may be NULL. grid_add takes it over. */
	struct word cells[GRID_MAX_COLUMNS];
	enum style styles[GRID_MAX_COLUMNS];
};

struct grid {
	const char *title;
	struct grid_column {
		const char *heading; /* NULL after the last */
		/* On a narrow screen the highest goes first. One of 0 always stays. */
		int dispensability;
	} columns[GRID_MAX_COLUMNS];
	bool has_long_names; /* worth more columns than usual */
	size_t row_limit;    /* further rows are only counted */
	struct grid_row *rows;
	size_t row_count;
};

void grid_add(struct grid *grid, const struct grid_row *row);

/* Prints it after an empty line, unless it has no rows, and frees them. */
void grid_print(struct grid *grid, struct screen *screen);
