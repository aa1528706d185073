/* Requests and commands as trees, each span with a bar that shows when it ran. */
#pragma once

#include "analysis/analysis.h"
#include "report/screen.h"

void report_print_requests(const struct analysis *analysis, struct screen *screen);
void report_print_commands(const struct analysis *analysis, size_t row_limit,
			   struct screen *screen);
