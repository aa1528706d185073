/* Takes out of a query or a URL what differs from call to call, so that its shape is left. */
#pragma once

#include <traceprobe/event.h>

/*
 * Numbers, ids and quoted literals become "?", and a list after IN becomes one. `to` has room for
 * the text, which never grows. Returns the new size.
 */
size_t normalize(struct traceprobe_text text, char *to);
