/* Says on stderr which rules of --fail-if hold. */
#pragma once

#include "analysis/gate.h"
#include "report/report.h"

/* Returns the exit status. */
int report_judge(const struct report *report, const struct gate *gates, size_t count);
