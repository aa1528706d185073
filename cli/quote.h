/* Untrusted text, made safe for where it goes: a terminal, a shell or JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Writes text with controls and broken UTF-8 as \xNN. Returns its columns; `to` may be NULL. */
size_t quote_for_terminal(FILE *to, const char *text, size_t size);

/* How many bytes of the text would show in so many columns. */
size_t quote_fitting_size(const char *text, size_t columns);

/* A path as one word that can be pasted into a shell. The caller frees it. */
char *quote_for_shell(const char *path);

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *quote_for_json(const char *text);
