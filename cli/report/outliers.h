/* What --outliers found. */
#pragma once

#include "analysis/analysis.h"
#include "report/screen.h"

void report_print_outliers(const struct analysis *analysis, const char *name,
			   struct screen *screen);
