/* Values on their way in from the command line, and out to JSON or a shell. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Ends the program if an allocation failed. The functions here use it, so none returns NULL. */
void *must_have(void *allocation) __attribute__((returns_nonnull));

/* The values of a repeated option. `items` ends with NULL, or is NULL. */
struct words {
	const char **items;
	size_t count;
};

void words_add(struct words *words, const char *word);

/* Appends to a comma-separated list, which may be NULL. */
void value_join(char **list, const char *more);

/* Whole numbers from 1, in decimal. */
bool value_parse_count(const char *text, uint64_t *count);
bool value_parse_pid(const char *text, pid_t *pid);

char *value_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* A path as one word that can be pasted into a shell. */
char *value_to_shell(const char *path);

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *value_to_json(const char *text);

/* The exit status of a command whose result is on stdout, with a message if some was lost. */
int value_finish_stdout(void);
