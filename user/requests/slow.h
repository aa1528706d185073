/* The sink behind --slow-requests. */
#pragma once

#include "requests/requests.h"

/* For the events of requests that may yet prove slow. */
#define SLOW_REQUESTS_MEMORY ((size_t)48 << 20)

/* As requests_open, but that a failure leaves `next` open. */
struct sink *slow_requests_open(struct sink *next, const struct trace_summary *summary,
				const struct request_options *options);
