/* C++ and Rust names as their authors wrote them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* False if the name is not mangled or does not fit. ABI tags and Rust's hashes are left out. */
bool demangle(const char *name, bool with_parameters, char *to, size_t size);

/* Any function's name, cut to fit. In C++ a clone's suffix, such as ".isra.0", stays as in C. */
void demangle_function(const char *name, bool with_parameters, char *to, size_t size);
