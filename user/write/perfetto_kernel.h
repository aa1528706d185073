/* Thread states and samples, as the packets from which Perfetto builds its own tracks for them. */
#pragma once

#include "support/array.h"
#include "write/perfetto_sequence.h"

#define PERFETTO_RUN_SLOTS 16384
#define PERFETTO_SWITCH_BOUND 512

/* A thread's time on a CPU. Its end waits for the next state, which says why it left. */
struct perfetto_run {
	int32_t tid; /* 0 if there is none */
	int32_t cpu;
	uint64_t end_ns;
	char name[16];
};

struct perfetto_stacks {
	struct intern functions, stacks, mappings;
	ARRAY(uint64_t) frames;
};

char *perfetto_put_state(struct perfetto_run *runs, char *at, const struct traceprobe_event *event);

/* Ends a run that no state follows. */
char *perfetto_end_run(struct perfetto_run *run, char *at);

/* NULL if memory ran out. */
char *perfetto_put_sample(struct perfetto_stacks *stacks, struct sequence *sequence, char *at,
			  const struct traceprobe_event *event);
