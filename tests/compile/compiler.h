/* Compiling without the fixture cache, for tests of what the compiler says or emits. */
#pragma once

#include "harness.h"

/* No user of the macros may get a warning from these. */
#define STRICT "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror"

/* Runs a compiler's command line with usdt/ on the include path. "$FIXTURES" names that folder. */
struct process *compile(const char *command);

/* The same for `code`, which follows the include of traceprobe.h in the file "case". */
struct process *compile_code(const char *command, const char *code);
