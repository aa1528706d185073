/* The report for a terminal, on stdout. */
#pragma once

#include "report/report.h"

void report_print_text(const struct report *report);
