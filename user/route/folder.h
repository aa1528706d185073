/* Traces that are folders. Only the files that a trace consists of are ever deleted from one. */
#pragma once

#include <stdbool.h>

/* Whether it holds nothing, or nothing but an earlier trace. */
bool folder_is_replaceable(int fd);

/* These return -1 and set errno on failure. */
int folder_empty(int fd);
int folder_remove(int base, const char *path);
