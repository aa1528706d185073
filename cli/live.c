#include "live.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_WIDTH 24

static bool is_showing, is_banned;

void live_draw(const char *format, ...)
{
	struct winsize window;
	char line[256];
	va_list args;

	if (is_banned || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
	    ioctl(STDERR_FILENO, TIOCGWINSZ, &window) < 0)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	/* A line that wraps cannot be redrawn. */
	fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
	fflush(stderr);
	is_showing = true;
}

void live_draw_bar(const char *label, uint64_t done, uint64_t total)
{
	double share = done < total ? (double)done / (double)total : 1;
	char bar[BAR_WIDTH + 1] = "";

	memset(bar, '-', BAR_WIDTH);
	memset(bar, '#', (size_t)(share * BAR_WIDTH));
	live_draw("%s [%s] %3.0f%%", label, bar, share * 100);
}

void live_erase(void)
{
	if (!is_showing)
		return;
	fputs("\r\033[K", stderr);
	fflush(stderr);
	is_showing = false;
}

void live_leave_stdout_alone(void)
{
	is_banned = isatty(STDOUT_FILENO);
}
