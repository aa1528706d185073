#include "must.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "message.h"

void *must_have(void *allocation)
{
	if (allocation)
		return allocation;
	message_print("out of memory");
	exit(EXIT_FAILURE);
}

void *must_grow(void *items, size_t count, size_t item_size)
{
	return powerof2(count) ? must_have(reallocarray(items, count * 2 + 1, item_size)) : items;
}

char *must_format_list(const char *format, va_list args)
{
	char *text;

	return must_have(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *must_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = must_format_list(format, args);
	va_end(args);
	return text;
}
