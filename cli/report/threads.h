/* What the threads of a program with no spans did, and where threads are stuck. */
#pragma once

#include "analysis/analysis.h"
#include "report/screen.h"

void report_print_threads(const struct analysis *analysis, size_t row_limit, struct screen *screen);
