/* The user's web browser: that of $BROWSER, or of the desktop. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The process that opens the URL, or 0 if there is no browser. */
pid_t browser_open(const char *url);

/* Whether that process has failed by now. Sets it to 0 once it has ended. */
bool browser_has_failed(pid_t *process);
