/*
 * A message's repeated fields may come in any order, so a profile is written as a stream: each
 * string, function and location just before the first sample that needs it. Readers add up samples.
 */
#include "write/pprof.h"

#include <sys/param.h>

#include "support/intern.h"
#include "write/json_value.h"
#include "write/protobuf.h"
#include "write/stream_sink.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
};
enum {
	VALUE_UNIT = 2
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_STRING = 2,
	LABEL_NUMBER = 3
};
enum {
	MAPPING_ID = 1,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2
};

/* We know frames by name alone, so all lie in one mapping. */
#define ONLY_MAPPING 1

/* The string table begins with these. */
enum word {
	EMPTY,
	SAMPLES,
	COUNT,
	WAIT,
	NANOSECONDS,
	PROCESS,
	THREAD,
	STATE,
	PID,
	TID,
	WORD_COUNT
};

static const char *const words[WORD_COUNT] = { "",	  "samples", "count", "wait", "nanoseconds",
					       "process", "thread",  "state", "pid",  "tid" };

struct pprof_sink {
	struct stream_sink base;
	/* A string's id is its index in the table, and the id of its function and its location. */
	struct intern strings;
	ARRAY(uint64_t) frames;
	uint64_t end_ns;
	bool has_samples;
};

static char *put_function(char *at, uint64_t id)
{
	char *message = protobuf_open(at, PROFILE_FUNCTION), *line;

	at = protobuf_number(protobuf_number(message, FUNCTION_ID, id), FUNCTION_NAME, id);
	message = protobuf_open(protobuf_close(message, at), PROFILE_LOCATION);
	at = protobuf_number(protobuf_number(message, LOCATION_ID, id), LOCATION_MAPPING,
			     ONLY_MAPPING);
	line = protobuf_open(at, LOCATION_LINE);
	return protobuf_close(message,
			      protobuf_close(line, protobuf_number(line, LINE_FUNCTION, id)));
}

static uint64_t intern_string(struct pprof_sink *pprof, char **at, struct traceprobe_text text)
{
	struct interned string = intern_get(&pprof->strings, text);

	if (!string.id)
		stream_fail(&pprof->base.stream, ENOMEM);
	if (string.is_new)
		*at = put_function(protobuf_string(*at, PROFILE_STRING, text), string.id);
	return string.id;
}

/* A label, or the type of a value: both begin with a name. */
static char *put_pair(char *at, unsigned field, enum word key, unsigned value_field, uint64_t value)
{
	char *pair = protobuf_open(at, field);

	return protobuf_close(
		pair, protobuf_number(protobuf_number(pair, LABEL_KEY, key), value_field, value));
}

static char *put_sample(struct pprof_sink *pprof, char *at, const struct traceprobe_event *event)
{
	bool is_wait = event->kind == TRACEPROBE_EVENT_WAIT;
	uint64_t process = intern_string(pprof, &at, event->thread->process_name);
	uint64_t thread = intern_string(pprof, &at, event->thread->name);
	uint64_t state = intern_string(
		pprof, &at, content_state_name(is_wait ? event->state : TRACEPROBE_THREAD_RUNNING));
	size_t count = MAX(event->frame_count, 1);
	char *sample, *locations;

	if (!ARRAY_RESERVE(pprof->frames, count))
		return NULL;
	for (size_t i = 0; i < count; i++)
		pprof->frames.items[i] = intern_string(
			pprof, &at, event->frame_count ? event->frames[i] : TEXT("[unknown]"));
	sample = protobuf_open(at, PROFILE_SAMPLE);
	at = locations = protobuf_open(sample, SAMPLE_LOCATIONS);
	for (size_t i = 0; i < count; i++)
		at = protobuf_varint(at, pprof->frames.items[i]);
	at = protobuf_number(protobuf_close(locations, at), SAMPLE_VALUE, !is_wait);
	at = protobuf_number(at, SAMPLE_VALUE, is_wait ? event->duration_ns : 0);
	at = put_pair(at, SAMPLE_LABEL, PROCESS, LABEL_STRING, process);
	at = put_pair(at, SAMPLE_LABEL, THREAD, LABEL_STRING, thread);
	at = put_pair(at, SAMPLE_LABEL, STATE, LABEL_STRING, state);
	at = put_pair(at, SAMPLE_LABEL, PID, LABEL_NUMBER, (uint32_t)event->thread->pid);
	at = put_pair(at, SAMPLE_LABEL, TID, LABEL_NUMBER, (uint32_t)event->thread->tid);
	pprof->has_samples |= !is_wait;
	return protobuf_close(sample, at);
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct pprof_sink *pprof = (struct pprof_sink *)sink;
	char *at;

	pprof->end_ns = MAX(pprof->end_ns, event->time_ns + event->duration_ns);
	if (!content_has_stack(event)) {
		pprof->base.stream.destination->left_out_hits += event->hits;
		return;
	}
	if (intern_is_full(&pprof->strings))
		intern_clear(&pprof->strings);
	at = stream_reserve(&pprof->base.stream, content_bound(event));
	if (at)
		stream_sink_commit(&pprof->base, put_sample(pprof, at, event), event->hits);
}

/* Of a field that is not repeated, the last one counts. */
static int close_sink(struct sink *sink, struct traceprobe_error *error)
{
	struct pprof_sink *pprof = (struct pprof_sink *)sink;
	const struct trace_summary *summary = pprof->base.stream.summary;
	char bytes[STREAM_TRAILER_BOUND], *at = protobuf_open(bytes, PROFILE_STRING);

	at = protobuf_close(at, json_put_summary(at, summary, true));
	at = protobuf_number(at, PROFILE_COMMENT, pprof->strings.last_id + 1);
	at = protobuf_number(at, PROFILE_DURATION, pprof->end_ns - summary->origin_ns);
	if (!pprof->has_samples)
		at = protobuf_number(at, PROFILE_DEFAULT_TYPE, WAIT);
	stream_append(&pprof->base.stream, bytes, (size_t)(at - bytes));
	intern_clear(&pprof->strings);
	free(pprof->frames.items);
	return stream_sink_close(sink, error);
}

struct sink *pprof_sink_open(struct destination *destination, const struct trace_summary *summary,
			     struct traceprobe_error *error)
{
	struct pprof_sink *pprof =
		stream_sink_open(sizeof(*pprof), destination, summary, NULL, error);
	char header[256], *at = header, *mapping;

	if (!pprof)
		return NULL;
	pprof->base.sink.event = take_event;
	pprof->base.sink.close = close_sink;
	pprof->strings.last_id = WORD_COUNT - 1;
	pprof->end_ns = summary->origin_ns;
	for (size_t i = 0; i < WORD_COUNT; i++)
		at = protobuf_string(at, PROFILE_STRING, text_of(words[i]));
	at = put_pair(at, PROFILE_SAMPLE_TYPE, SAMPLES, VALUE_UNIT, COUNT);
	at = put_pair(at, PROFILE_SAMPLE_TYPE, WAIT, VALUE_UNIT, NANOSECONDS);
	mapping =
		protobuf_open(protobuf_number(at, PROFILE_DEFAULT_TYPE, SAMPLES), PROFILE_MAPPING);
	at = protobuf_number(protobuf_number(mapping, MAPPING_ID, ONLY_MAPPING),
			     MAPPING_HAS_FUNCTIONS, true);
	at = protobuf_number(protobuf_close(mapping, at), PROFILE_TIME, summary->origin_wall_ns);
	return stream_sink_begin(&pprof->base, header, at);
}
