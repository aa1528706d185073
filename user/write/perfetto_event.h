/* An event as Perfetto's packets, after any tracks and names that it is first to need. */
#pragma once

#include "write/arrows.h"
#include "write/perfetto_kernel.h"
#include "write/perfetto_labels.h"
#include "write/thread_names.h"

/* Beyond content_bound: a source file's name, and the packets that begin a sequence. */
#define PERFETTO_EXTRA_BOUND 16384

/* Zeroed at first, but for its origin. */
struct perfetto_encoder {
	uint64_t origin_ns;
	uint32_t threads_met;
	struct thread_names named;
	struct intern counters, named_tracks;
	struct perfetto_stacks stacks;
	struct sequence sequences[SEQUENCE_COUNT];
	struct perfetto_run runs[PERFETTO_RUN_SLOTS];
	struct labeller labeller;
};

/* NULL if memory ran out. */
char *perfetto_put_event(struct perfetto_encoder *encoder, char *at,
			 const struct traceprobe_event *event);

/* Needs ARROW_BOUND bytes. Both of its threads have had events. */
char *perfetto_put_arrow(struct perfetto_encoder *encoder, char *at, const struct arrow *arrow);

void perfetto_release(struct perfetto_encoder *encoder);
