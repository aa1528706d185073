/* Debian's PostgreSQL, on a Unix socket in the test's folder. */
#pragma once

#include "harness.h"

/* The path of one of its programs, of whichever version is installed. */
const char *postgres_tool(const char *name);

/* Also sets the variables that lead a client to it. */
struct process *postgres_start(void);
void postgres_stop(struct process *server);
