/*
 * One line on stderr that is redrawn in place. Nothing is drawn unless stderr is a terminal, and we
 * are its foreground job.
 */
#pragma once

#include <stdint.h>

void live_draw(const char *format, ...) __attribute__((format(printf, 1, 2)));
void live_draw_bar(const char *label, uint64_t done, uint64_t total);
void live_erase(void);

/* For when a trace goes to stdout. If that is a terminal, the line would be mixed into it. */
void live_leave_stdout_alone(void);
