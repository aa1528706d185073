/* What the commands share in reading their options. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Options with no letter are numbered from here. */
#define OPTION_FIRST_LONG 256

/* The values of a repeated option. `items` ends with NULL, or is NULL. */
struct words {
	const char **items;
	size_t count;
};

void words_add(struct words *words, const char *word);

/* Appends to a comma-separated list, which may be NULL. */
void option_join(char **list, const char *more);

/* Whole numbers from 1, in decimal. */
bool option_parse_count(const char *text, uint64_t *count);
bool option_parse_pid(const char *text, pid_t *pid);

/* Whether an output's name means our own stdout. */
bool option_names_stdout(const char *output);

/* These print, and return the exit status. */
int option_show_help(const char *help);
/* For getopt_long's '?' or ':', when the option string has a leading ':'. */
int option_refuse(int result, char *const *argv);
