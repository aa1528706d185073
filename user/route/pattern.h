/* Output names with {pid} and {rotation} in them, each of which may have a $ in front. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

bool pattern_has_rotation(const char *pattern);

/* A glob for every path that it may give, and some others. NULL if memory ran out. */
char *pattern_glob(const char *pattern);

/* Whether the pattern gives that path, and for which numbers. One that it lacks is left alone. */
bool pattern_match(const char *pattern, const char *path, pid_t *pid, uint64_t *rotation);

/* False if the result, with its NUL, needs more than `size` bytes. */
bool pattern_expand(const char *pattern, pid_t pid, uint64_t rotation, char *path, size_t size);
