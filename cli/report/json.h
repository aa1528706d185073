/* The report for programs. docs/report.md lists the fields. */
#pragma once

#include <jansson.h>

#include "report/report.h"

json_t *report_as_json(const struct report *report);
