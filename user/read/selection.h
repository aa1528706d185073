/* The sink behind -c, --from and --to. */
#pragma once

#include "decode/sink.h"
#include "read/job.h"

struct selection;

/* Checks the options. */
struct selection *selection_new(const struct traceprobe_trace_options *options,
				const struct job *job);
void selection_free(struct selection *selection);

/* The sink to give events to, which is `next` itself if everything is selected. It has no close. */
struct sink *selection_start(struct selection *selection, uint64_t origin_ns, struct sink *next);

/* Warns of a choice that matched nothing, and has the summary count only what passed. */
int selection_finish(struct selection *selection, struct trace_summary *summary);
