/* The agent's shared library, of which we carry a copy. */
#pragma once

#include <limits.h>

#include "support/error.h"

/* A file with exactly that content, which every user can read: the installed one, or one we make.
 */
int agent_library_find(char path[static PATH_MAX], struct traceprobe_error *error);
