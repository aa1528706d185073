/* What the tracker does about each fork, exec, load and exit. The caller holds its lock. */
#pragma once

#include "engine/bpf/tracker.h"

void request_serve(struct tracker *tracker, struct request_with_path *asked);

/* Makes up for requests that were dropped, and makes the rescans that were put off. */
void requests_catch_up(struct tracker *tracker, uint64_t now);

/* Recording is about to stop: marks the gaps that are still in doubt. */
void requests_conclude(struct tracker *tracker);
