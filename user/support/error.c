#include "support/error.h"

#include <stdarg.h>
#include <stdio.h>

int error_set(struct traceprobe_error *error, enum traceprobe_fault fault, int errnum,
	      const char *format, ...)
{
	va_list args;

	if (!error)
		return -errnum;
	error->fault = fault;
	error->errnum = errnum;
	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
	return -errnum;
}

void warnings_add(const struct warnings *warnings, const char *format, ...)
{
	char message[1024];
	va_list args;

	if (!warnings || !warnings->emit)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	warnings->emit(warnings->context, message);
}
