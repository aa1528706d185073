#include "message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "live.h"
#include "quote.h"

#define LONGEST_MESSAGE 8192

void message_print(const char *format, ...)
{
	char line[LONGEST_MESSAGE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	live_erase();
	fputs("traceprobe: ", stderr);
	quote_for_terminal(stderr, line, strlen(line));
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

int message_finish_stdout(void)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	message_print("cannot write to stdout: %m");
	return EXIT_FAILURE;
}
