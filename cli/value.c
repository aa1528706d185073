#include "value.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "message.h"

#define LAST_CHARACTER 0x10ffff
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"

void *must_have(void *allocation)
{
	if (allocation)
		return allocation;
	message_print("out of memory");
	exit(EXIT_FAILURE);
}

void words_add(struct words *words, const char *word)
{
	words->items = must_have(reallocarray(words->items, words->count + 2, sizeof(word)));
	words->items[words->count++] = word;
	words->items[words->count] = NULL;
}

void value_join(char **list, const char *more)
{
	char *joined = *list ? value_format("%s,%s", *list, more) : value_format("%s", more);

	free(*list);
	*list = joined;
}

bool value_parse_count(const char *text, uint64_t *count)
{
	char *end;

	text += strspn(text, " \t\r\n");
	errno = 0;
	*count = strtoull(text, &end, 10);
	return *text >= '0' && *text <= '9' && !errno && *count && !end[strspn(end, " \t\r\n")];
}

bool value_parse_pid(const char *text, pid_t *pid)
{
	uint64_t number;

	if (!value_parse_count(text, &number) || number > INT_MAX)
		return false;
	*pid = (pid_t)number;
	return true;
}

char *value_format(const char *format, ...)
{
	char *text;
	va_list args;
	int size;

	va_start(args, format);
	size = vasprintf(&text, format, args);
	va_end(args);
	return must_have(size < 0 ? NULL : text);
}

char *value_to_shell(const char *path)
{
	const char *prefix = *path == '-' ? "./" : "";
	char *word, *to;

	if (*path && !path[strspn(path, SHELL_SAFE)])
		return value_format("%s%s", prefix, path);
	word = must_have(malloc(strlen(path) * strlen("'\\''") + sizeof("'./'")));
	to = stpcpy(stpcpy(word, "'"), prefix);
	for (; *path; path++)
		to = *path == '\'' ? stpcpy(to, "'\\''") : mempcpy(to, path, 1);
	stpcpy(to, "'");
	return word;
}

json_t *value_to_json(const char *text)
{
	size_t size = strlen(text);
	char *clean = must_have(malloc(size * strlen("\uFFFD") + 1)), *to = clean;
	json_t *string;

	while (size) {
		mbstate_t state = { 0 };
		wchar_t character = 0;
		size_t length = mbrtowc(&character, text, size, &state);

		if (length <= size && character <= LAST_CHARACTER) {
			to = mempcpy(to, text, length);
		} else {
			to = stpcpy(to, "\uFFFD");
			length = 1;
		}
		text += length;
		size -= length;
	}
	string = json_stringn(clean, (size_t)(to - clean));
	free(clean);
	return must_have(string);
}

int value_finish_stdout(void)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	message_print("cannot write to stdout: %m");
	return EXIT_FAILURE;
}
