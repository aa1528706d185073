/* C++ names as their authors wrote them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* False if the name is not mangled or does not fit. ABI tags are left out. */
bool demangle(const char *name, bool with_parameters, char *to, size_t size);
