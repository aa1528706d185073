/*
 * A process that outlives us, and takes the session out of each guest if we have not. An agent can
 * only lower its semaphores, and only at its next event: restoring code takes system calls, which a
 * sandbox may punish.
 */
#pragma once

#include "engine/agent/guest.h"

/* Returns its socket, or -1. It acts when that is closed. */
int janitor_start(void);
void janitor_guard(int janitor, const struct guest *guest, uint32_t stamp);
/* We have released them all. */
void janitor_dismiss(int janitor);
