/* Allocations that end the program if they fail, so none returns NULL. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

void *must_have(void *allocation) __attribute__((returns_nonnull));

/* Makes room for one more item, in an array that has grown only this way and now has `count`. */
void *must_grow(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));

char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *must_format_list(const char *format, va_list args)
	__attribute__((format(printf, 1, 0), returns_nonnull));
