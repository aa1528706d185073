/* What top's keys do. */
#pragma once

#include "top/layout.h"

/* Takes what terminal_read_key gave. False if the user wants to quit. */
bool keys_take(struct choices *choices, int key);

/* The line that says what the keys do now. */
void keys_draw(struct sheet *sheet, const struct choices *choices);
