#include "top/keys.h"

#include <curses.h>
#include <limits.h>
#include <string.h>
#include <sys/ttydefaults.h>

#include "support/cleanup.h"

#define ESCAPE '\033'
#define PAGE_ROWS 10
#define ALL_ROWS (1 << 20)

static void type_filter(struct choices *choices, int key)
{
	char *filter = choices->filter;
	size_t size = strlen(filter);

	if (key == '\n' || key == KEY_ENTER || key == ESCAPE)
		choices->is_typing = false;
	if (key == ESCAPE || key == CKILL) {
		*filter = '\0';
	} else if (key == KEY_BACKSPACE || key == CERASE || key == '\b') {
		while (size && (filter[--size] & 0xc0) == 0x80)
			continue;
		filter[size] = '\0';
	} else if (key >= ' ' && key <= UCHAR_MAX && size + 1 < sizeof(choices->filter)) {
		filter[size] = (char)key;
		filter[size + 1] = '\0';
	}
}

static ptrdiff_t rows_moved_by(int key)
{
	static const int moves[][2] = {
		{ KEY_UP, -1 },
		{ 'k', -1 },
		{ KEY_DOWN, 1 },
		{ 'j', 1 },
		{ KEY_PPAGE, -PAGE_ROWS },
		{ KEY_NPAGE, PAGE_ROWS },
		{ KEY_HOME, -ALL_ROWS },
		{ KEY_END, ALL_ROWS },
	};

	for (size_t i = 0; i < COUNT_OF(moves); i++)
		if (moves[i][0] == key)
			return moves[i][1];
	return 0;
}

bool keys_take(struct choices *choices, int key)
{
	if (choices->is_typing) {
		type_filter(choices, key);
		return true;
	}
	switch (key) {
	case 's':
	case '>':
	case KEY_RIGHT:
		choices->sort = (choices->sort + 1) % LAYOUT_COLUMNS;
		break;
	case '<':
	case KEY_LEFT:
		choices->sort = (choices->sort + LAYOUT_COLUMNS - 1) % LAYOUT_COLUMNS;
		break;
	case '/':
		choices->is_typing = true;
		choices->is_open = false;
		break;
	case 'p':
	case ' ':
		choices->is_paused = !choices->is_paused;
		break;
	case '\n':
	case KEY_ENTER:
		choices->is_open = !choices->is_open;
		break;
	case ESCAPE:
		if (!TAKE(choices->is_open, false))
			*choices->filter = '\0';
		break;
	default:
		choices->move += rows_moved_by(key);
	}
	return key != 'q';
}

void keys_draw(struct sheet *sheet, const struct choices *choices)
{
	if (choices->is_typing)
		sheet_add(sheet, LINE_TITLE, "filter: %s_   Enter keeps it, Esc clears it",
			  choices->filter);
	else
		sheet_add(sheet, LINE_TITLE, "q quit  s sort  / filter  p %s  Up/Down select  %s",
			  choices->is_paused ? "resume" : "pause",
			  choices->is_open ? "Esc back" : "Enter open");
}
