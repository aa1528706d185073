#include "quote.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "must.h"

#define ESCAPE_WIDTH (sizeof("\\xNN") - 1)
#define LAST_CHARACTER 0x10ffff
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"

/* The size of the first character, or 0 if it is a NUL or not UTF-8. */
static size_t read_character(const char *text, size_t size, wchar_t *character)
{
	size_t length = mbrtowc(character, text, size, &(mbstate_t){ 0 });

	return length <= size && *character <= LAST_CHARACTER ? length : 0;
}

size_t quote_for_terminal(FILE *to, const char *text, size_t size)
{
	size_t columns = 0;

	while (size) {
		wchar_t character;
		size_t length = read_character(text, size, &character);
		int width = length ? wcwidth(character) : -1;

		if (width < 0) {
			length = 1;
			width = ESCAPE_WIDTH;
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

size_t quote_fitting_size(const char *text, size_t columns)
{
	size_t size = 0, whole = strlen(text);

	while (size < whole) {
		size_t length = read_character(text + size, whole - size, &(wchar_t){ 0 }) ?: 1;
		size_t width = quote_for_terminal(NULL, text + size, length);

		if (width > columns)
			break;
		columns -= width;
		size += length;
	}
	return size;
}

char *quote_for_shell(const char *path)
{
	const char *prefix = *path == '-' ? "./" : "";
	char *word, *to;

	if (*path && !path[strspn(path, SHELL_SAFE)])
		return must_format("%s%s", prefix, path);
	word = must_have(malloc(strlen(path) * strlen("'\\''") + sizeof("'./'")));
	to = stpcpy(stpcpy(word, "'"), prefix);
	for (; *path; path++)
		to = *path == '\'' ? stpcpy(to, "'\\''") : mempcpy(to, path, 1);
	stpcpy(to, "'");
	return word;
}

json_t *quote_for_json(const char *text)
{
	size_t size = strlen(text);
	char *clean = must_have(malloc(size * strlen("\uFFFD") + 1)), *to = clean;
	json_t *string;

	for (const char *end = text + size; text < end;) {
		size_t length = read_character(text, (size_t)(end - text), &(wchar_t){ 0 });

		to = length ? mempcpy(to, text, length) : stpcpy(to, "\uFFFD");
		text += length ?: 1;
	}
	string = json_stringn(clean, (size_t)(to - clean));
	free(clean);
	return must_have(string);
}
