/* Debian's PostgreSQL, on a Unix socket in the test's folder. */
#pragma once

#include "harness.h"

#define POSTGRES_TOOLS "/usr/lib/postgresql/15/bin/"

/* Also sets the variables that lead a client to it. */
struct process *postgres_start(void);
void postgres_stop(struct process *server);
