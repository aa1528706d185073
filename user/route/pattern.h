/* Output names with {pid} and {rotation} in them, each of which may have a $ in front. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

bool pattern_has_rotation(const char *pattern);

/* False if the result, with its NUL, needs more than `size` bytes. */
bool pattern_expand(const char *pattern, pid_t pid, uint64_t rotation, char *path, size_t size);
