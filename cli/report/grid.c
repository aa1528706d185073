#include "report/grid.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "must.h"

#define GAP 2
#define NAMES_WORTH_KEEPING 28 /* columns go before names get less than this */
#define NARROWEST_NAMES 8
#define WIDEST_UNCUT_NAMES 60 /* where nothing is cut, a longer one pushes its figures along */

struct layout {
	size_t category, name, names;	  /* the last is the room for both */
	size_t columns[GRID_MAX_COLUMNS]; /* with their gaps; 0 if left out */
	size_t figures;			  /* their sum */
};

static size_t shown_rows(const struct grid *grid)
{
	return MIN(grid->row_count, grid->row_limit);
}

void grid_add(struct grid *grid, const struct grid_row *row)
{
	size_t count = grid->row_count++;

	if (count >= grid->row_limit) {
		free(row->tag);
		return;
	}
	grid->rows = must_grow(grid->rows, count, sizeof(*row));
	grid->rows[count] = *row;
}

/* The last member of a group is usually its most specific. */
static const char *category_of(const struct grid_row *row, const struct screen *screen)
{
	const char *comma = strrchr(row->category, ',');

	return comma && screen->width != SIZE_MAX ? comma + 1 : row->category;
}

static struct layout measure(const struct grid *grid, const struct screen *screen)
{
	struct layout layout = { 0 };
	size_t count = shown_rows(grid), title = screen_measure(grid->title);

	for (const struct grid_row *row = grid->rows; row < grid->rows + count; row++) {
		size_t category = screen_measure(category_of(row, screen));
		size_t name = screen_measure(row->name) + screen_measure(row->tag ?: "");

		layout.category = MAX(layout.category, category ? category + 1 : 0);
		layout.name = MAX(layout.name, name);
	}
	layout.names = MAX(layout.category + layout.name, title);
	for (size_t c = 0; c < GRID_MAX_COLUMNS && grid->columns[c].heading; c++) {
		size_t widest = screen_measure(grid->columns[c].heading);

		for (size_t i = 0; i < count; i++) {
			size_t width = screen_measure(grid->rows[i].cells[c].text);

			widest = MAX(widest, width);
		}
		layout.figures += layout.columns[c] = GAP + widest;
	}
	return layout;
}

static bool drop_column(const struct grid *grid, struct layout *layout)
{
	size_t chosen = 0;
	int highest = 0;

	for (size_t c = 0; c < GRID_MAX_COLUMNS; c++) {
		if (layout->columns[c] && grid->columns[c].dispensability > highest) {
			highest = grid->columns[c].dispensability;
			chosen = c;
		}
	}
	if (!highest)
		return false;
	layout->figures -= layout->columns[chosen];
	layout->columns[chosen] = 0;
	return true;
}

static void fit(const struct grid *grid, struct layout *layout, size_t width)
{
	size_t kept = grid->has_long_names ? width / 2 : MIN(NAMES_WORTH_KEEPING, width / 4), room;

	if (width == SIZE_MAX) {
		layout->names = MIN(layout->names, WIDEST_UNCUT_NAMES);
		layout->category = MIN(layout->category, WIDEST_UNCUT_NAMES / 2);
		return;
	}
	while (MIN(layout->names, kept) + layout->figures > width)
		if (!drop_column(grid, layout))
			break;
	room = MAX(width - MIN(layout->figures, width), NARROWEST_NAMES);
	/* When they do not both fit, the category gives way before the name does. */
	if (layout->names > room) {
		layout->names = room;
		layout->category =
			MIN(layout->category, MAX(room - MIN(layout->name, room), room / 3));
	}
}

static void print_cut(struct screen *screen, enum style style, const char *text, size_t end)
{
	if (screen->width != SIZE_MAX)
		screen->limit = MIN(end, screen->width);
	screen_put(screen, style, text);
	screen->limit = screen->width;
}

static void print_names(const struct layout *layout, const struct grid_row *row,
			struct screen *screen)
{
	if (layout->category) {
		print_cut(screen, DIM, category_of(row, screen), layout->category - 1);
		screen_move_to(screen, MAX(screen->column + 1, layout->category));
	}
	print_cut(screen, PLAIN, row->name, layout->names);
	print_cut(screen, CYAN, row->tag ?: "", layout->names);
}

void grid_print(struct grid *grid, struct screen *screen)
{
	struct layout layout;

	if (!grid->row_count)
		return;
	layout = measure(grid, screen);
	fit(grid, &layout, screen->width);
	screen_end_line(screen);
	print_cut(screen, BOLD, grid->title, layout.names);
	screen_move_to(screen, layout.names);
	for (size_t c = 0; c < GRID_MAX_COLUMNS; c++)
		if (layout.columns[c])
			screen_put_right(screen, BOLD, grid->columns[c].heading, layout.columns[c]);
	screen_end_line(screen);
	for (const struct grid_row *row = grid->rows; row < grid->rows + shown_rows(grid); row++) {
		print_names(&layout, row, screen);
		screen_move_to(screen, layout.names);
		for (size_t c = 0; c < GRID_MAX_COLUMNS; c++)
			if (layout.columns[c])
				screen_put_right(screen, row->styles[c], row->cells[c].text,
						 layout.columns[c]);
		screen_end_line(screen);
		free(row->tag);
	}
	if (grid->row_count > grid->row_limit) {
		screen_print(screen, DIM, "and %s more (see --top)",
			     word_of_count(grid->row_count - grid->row_limit).text);
		screen_end_line(screen);
	}
	free(grid->rows);
}
