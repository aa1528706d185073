/* record --metrics: a session's figures since its start, for Prometheus to scrape. */
#pragma once

#include "record/options.h"

/* Records with the endpoint open, and returns the exit status. */
int metrics_record(const struct record_options *options);
