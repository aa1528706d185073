/* The whole screen, through ncurses. Any exit but SIGKILL leaves the terminal as it was found. */
#pragma once

#include <stdbool.h>

#include "top/sheet.h"

/* Whether stdout is a terminal whose cursor can be placed. */
bool terminal_is_usable(void);

bool terminal_open(void);
void terminal_close(void);

void terminal_get_size(size_t *width, size_t *height);

/* The footer's lines are at the bottom. What does not fit is cut. */
void terminal_show(const struct sheet *body, const struct sheet *footer);

/* A byte, a KEY_ constant of curses.h, or -1 if no key is waiting. */
int terminal_read_key(void);
