/* What the page's script draws: the JSON report, with histograms and flame graphs. See data.d.ts.
 */
#pragma once

#include <jansson.h>

#include "report/report.h"

json_t *page_data(const struct report *report);
