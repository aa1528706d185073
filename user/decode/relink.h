/*
 * A span may learn its request late: from a flow's point, or a `traceparent` that comes with its
 * end. What it held until then has been delivered with other ids. This sink corrects those, by
 * holding a thread's events back until their outermost span has ended, for some seconds at most.
 * It holds nothing while the summary says that there are no late links.
 */
#pragma once

#include "decode/sink.h"

/* NULL if memory ran out. Its flush calls that of `next` if there is one, and so does its close. */
struct sink *relink_open(struct sink *next, const struct trace_summary *summary);

/* Passes on all that it holds. */
void relink_drain(struct sink *sink);

/* In place of its close: drains and frees it, and leaves `next` open. It may be NULL. */
void relink_free(struct sink *sink);
