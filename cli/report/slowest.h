/* The slowest single spans and system calls, each with its arguments, and the calls that failed. */
#pragma once

#include "analysis/analysis.h"
#include "report/screen.h"

void report_print_slowest(const struct analysis *analysis, struct screen *screen);
void report_print_syscalls(const struct analysis *analysis, size_t top, struct screen *screen);
