#include "decode/sampling.h"

#include <endian.h>
#include <stdlib.h>
#include <sys/param.h>

#define RANDOM_RANGE (UINT64_C(1) << 56)

static uint64_t low_word(const uint8_t trace_id[static 16])
{
	uint64_t word;

	memcpy(&word, trace_id + 8, sizeof(word));
	return be64toh(word);
}

static uint64_t threshold(uint64_t sample)
{
	return RANDOM_RANGE - MAX(RANDOM_RANGE / sample, 1);
}

bool sampling_keeps(const uint8_t trace_id[static 16], uint64_t sample)
{
	return low_word(trace_id) % RANDOM_RANGE >= threshold(sample);
}

void sampling_steer(uint8_t trace_id[static 16], uint64_t sample, bool keep)
{
	uint64_t word = low_word(trace_id), least = threshold(sample);
	uint64_t random = keep ? least + word % (RANDOM_RANGE - least) : word % least;

	word = htobe64(word - word % RANDOM_RANGE + random);
	memcpy(trace_id + 8, &word, sizeof(word));
}

static void event_take(struct sink *sink, const struct traceprobe_event *event)
{
	struct sampling *sampling = SINK_OWNER(sink, struct sampling);
	bool keeps = !trace_id_is_set(event->trace_id) ||
		     sampling_keeps(event->trace_id, sampling->sample);
	bool *is_flow_dropped = &sampling->is_flow_dropped[event->id % FLOWS_MAX];
	struct traceprobe_event instant;

	if (event->kind == TRACEPROBE_EVENT_FLOW_BEGIN)
		*is_flow_dropped = !keeps;
	if (!keeps || !sampling->next)
		return;
	/* It would be an arrow from nowhere. */
	if ((event->kind == TRACEPROBE_EVENT_FLOW_STEP ||
	     event->kind == TRACEPROBE_EVENT_FLOW_END) &&
	    *is_flow_dropped) {
		instant = *event;
		instant.kind = TRACEPROBE_EVENT_INSTANT;
		instant.id = 0;
		event = &instant;
	}
	sampling->next->event(sampling->next, event);
}

struct sampling *sampling_new(uint64_t sample)
{
	struct sampling *sampling = calloc(1, sizeof(*sampling));

	if (sampling) {
		sampling->sink.event = event_take;
		sampling->sample = sample;
	}
	return sampling;
}
