#include "message.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "command.h"

#define LONGEST_MESSAGE 8192
#define BAR_WIDTH 24

static bool live_line_showing;

size_t message_escape(FILE *to, const char *text, size_t size)
{
	size_t columns = 0;

	while (size) {
		mbstate_t state = { 0 };
		wchar_t character = 0;
		size_t length = mbrtowc(&character, text, size, &state);
		int width = length && length <= size ? wcwidth(character) : -1;

		if (width < 0) {
			length = 1;
			width = sizeof("\\xNN") - 1;
			if (to)
				fprintf(to, "\\x%02x", (unsigned char)*text);
		} else if (to) {
			fwrite(text, 1, length, to);
		}
		columns += (size_t)width;
		text += length;
		size -= length;
	}
	return columns;
}

void message_print(const char *format, ...)
{
	char line[LONGEST_MESSAGE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	message_live_end();
	fputs("traceprobe: ", stderr);
	message_escape(stderr, line, strlen(line));
	fputc('\n', stderr);
}

void message_warning(void *context, const char *text)
{
	(void)context;
	message_print("%s", text);
}

int message_failure(const struct traceprobe_error *error)
{
	message_print("%s", error->message);
	switch (error->fault) {
	case TRACEPROBE_FAULT_USAGE:
		return EXIT_USAGE;
	case TRACEPROBE_FAULT_NOT_FOUND:
		return EXIT_NOT_FOUND;
	case TRACEPROBE_FAULT_NOT_EXECUTABLE:
		return EXIT_NOT_EXECUTABLE;
	default:
		return EXIT_FAILURE;
	}
}

int message_usage(const char *command, const char *format, ...)
{
	char cause[LONGEST_MESSAGE];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	message_print("%s (see \"traceprobe %s%s--help\")", cause, command, *command ? " " : "");
	return EXIT_USAGE;
}

int message_bad_option(const char *command, int result, char *const *argv)
{
	const char *word = argv[optind - 1];

	if (result == ':')
		return message_usage(command, "%s needs a value", word);
	if (optopt && strncmp(word, "--", 2) != 0)
		return message_usage(command, "unknown option -%c", optopt);
	return message_usage(command, "unknown option %s", word);
}

void message_live(const char *format, ...)
{
	struct winsize window;
	char line[256];
	va_list args;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) < 0)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	/* A line that wraps cannot be redrawn. */
	fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
	fflush(stderr);
	live_line_showing = true;
}

void message_progress(const char *label, uint64_t done, uint64_t total)
{
	double share = done < total ? (double)done / (double)total : 1;
	char bar[BAR_WIDTH + 1] = "";

	memset(bar, '-', BAR_WIDTH);
	memset(bar, '#', (size_t)(share * BAR_WIDTH));
	message_live("%s [%s] %3.0f%%", label, bar, share * 100);
}

void message_live_end(void)
{
	if (!live_line_showing)
		return;
	fputs("\r\033[K", stderr);
	fflush(stderr);
	live_line_showing = false;
}
