#include "option.h"

#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "must.h"

void words_add(struct words *words, const char *word)
{
	words->items = must_have(reallocarray(words->items, words->count + 2, sizeof(word)));
	words->items[words->count++] = word;
	words->items[words->count] = NULL;
}

void option_join(char **list, const char *more)
{
	char *joined = *list ? must_format("%s,%s", *list, more) : must_format("%s", more);

	free(*list);
	*list = joined;
}

bool option_parse_count(const char *text, uint64_t *count)
{
	char *end;

	text += strspn(text, " \t\r\n");
	errno = 0;
	*count = strtoull(text, &end, 10);
	return *text >= '0' && *text <= '9' && !errno && *count && !end[strspn(end, " \t\r\n")];
}

bool option_parse_pid(const char *text, pid_t *pid)
{
	uint64_t number;

	if (!option_parse_count(text, &number) || number > INT_MAX)
		return false;
	*pid = (pid_t)number;
	return true;
}

bool option_names_stdout(const char *output)
{
	return !fnmatch("@(-|/dev/stdout|/dev/fd/1)", output, FNM_EXTMATCH);
}

int option_show_help(const char *help)
{
	fputs(help, stdout);
	return message_finish_stdout();
}

/* Amid a cluster such as "-top", optind has not moved on, so only optopt tells what is wrong. */
int option_refuse(int result, char *const *argv)
{
	const char *word = argv[optind - 1];

	if (result == ':')
		return message_usage(argv[0], "%s needs a value", word);
	if (optopt >= OPTION_FIRST_LONG || optopt == 'h')
		return message_usage(argv[0], "%.*s takes no value", (int)strcspn(word, "="), word);
	if (optopt)
		return message_usage(argv[0], "unknown option -%c", optopt);
	return message_usage(argv[0], "unknown option %s", word);
}
