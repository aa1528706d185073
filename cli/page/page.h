/* report -o FILE.html: one file, with its data, style and script, that needs no network. */
#pragma once

#include "report/report.h"

/* "-" is stdout. Says what it did, and returns the exit status. */
int page_write(const struct report *report, const char *path);
