/* What the trace is, and every reason not to take the figures after it at face value. */
#pragma once

#include "report/report.h"
#include "report/screen.h"

void report_print_heading(const struct input *input, struct screen *screen);
