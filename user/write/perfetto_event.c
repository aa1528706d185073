#include "write/perfetto_event.h"

#include <sys/param.h>

#include "write/content.h"

/* Counters' tracks have small ids, as each of their events names one. These keep clear of them. */
#define THREAD_TRACKS (UINT64_C(1) << 63)
#define PROCESS_TRACKS (UINT64_C(1) << 62)
#define WAIT_TRACKS (THREAD_TRACKS | PROCESS_TRACKS)
#define NAMED_TRACKS (UINT64_C(1) << 61)

/* Spans on one track must nest, so a named one is several, which Perfetto shows as one. */
#define LANES 64

/* What we keep for each thread. */
struct __attribute__((may_alias)) thread_notes {
	uint8_t sequence;
	bool has_wait_track;
};

/* The event that is being written. */
struct job {
	struct perfetto_encoder *encoder;
	const struct traceprobe_event *event;
	const struct labels *labels;
	struct sequence *sequence;
	struct thread_notes *thread;
	uint64_t track;
	char *packet, *fields; /* where the open packet and its track event begin */
};

static uint64_t process_track(const struct traceprobe_thread *thread)
{
	return PROCESS_TRACKS | (uint32_t)thread->pid;
}

static uint64_t thread_track(int32_t pid, int32_t tid)
{
	return THREAD_TRACKS | (uint64_t)pid << 32 | (uint32_t)tid;
}

static char *open_track(struct job *job, char *at, uint64_t track)
{
	job->packet = protobuf_open(at, TRACE_PACKET);
	at = protobuf_number(job->packet, PACKET_SEQUENCE, job->sequence->id);
	job->fields = protobuf_open(at, PACKET_TRACK);
	return protobuf_number(job->fields, TRACK_UUID, track);
}

static inline char *close_packet(const struct job *job, char *at)
{
	return protobuf_close(job->packet, protobuf_close(job->fields, at));
}

static char *put_names(struct job *job, char *at, const struct traceprobe_thread *thread,
		       unsigned news)
{
	char *inner;

	if (news & NEW_PROCESS_NAME) {
		inner = protobuf_open(open_track(job, at, process_track(thread)), TRACK_PROCESS);
		at = protobuf_number(inner, PROCESS_PID, (uint32_t)thread->pid);
		at = protobuf_string(at, PROCESS_NAME, thread->process_name);
		at = close_packet(job, protobuf_close(inner, at));
	}
	if (news & NEW_THREAD_NAME) {
		inner = protobuf_open(open_track(job, at, job->track), TRACK_THREAD);
		at = protobuf_number(inner, THREAD_PID, (uint32_t)thread->pid);
		at = protobuf_number(at, THREAD_TID, (uint32_t)thread->tid);
		at = protobuf_string(at, THREAD_NAME, thread->name);
		at = close_packet(job, protobuf_close(inner, at));
	}
	return at;
}

static char *enter_thread(struct job *job, char *at)
{
	const struct traceprobe_thread *thread = job->event->thread;
	struct perfetto_encoder *encoder = job->encoder;
	unsigned news;
	struct named_thread *known = thread_names_meet(&encoder->named, thread, &news);

	if (!known)
		return NULL;
	job->thread = (struct thread_notes *)known->notes;
	if (news & NEW_THREAD_NAME)
		job->thread->sequence = encoder->threads_met++ % SEQUENCE_COUNT;
	job->sequence = &encoder->sequences[job->thread->sequence];
	job->track = thread_track(thread->pid, thread->tid);
	if (!job->sequence->id)
		at = sequence_start(job->sequence, at, job->thread->sequence, encoder->origin_ns);
	at = sequence_claim(job->sequence, at, job->track);
	return news ? put_names(job, at, thread, news) : at;
}

static inline char *open_event(struct job *job, char *at, uint64_t time_ns)
{
	job->packet = protobuf_open(at, TRACE_PACKET);
	at = sequence_stamp(job->sequence, job->packet, time_ns);
	job->fields = at = protobuf_open(at, PACKET_TRACK_EVENT);
	return job->track == job->sequence->track ? at
						  : protobuf_number(at, EVENT_TRACK, job->track);
}

static inline char *put_title(const struct job *job, char *at)
{
	at = protobuf_number(at, EVENT_CATEGORY, job->labels->category);
	return protobuf_number(at, EVENT_NAME, job->labels->name);
}

static char *put_value(char *at, const struct traceprobe_arg *arg, uint64_t string_id)
{
	switch (arg->type) {
	case TRACEPROBE_TYPE_INT:
		return protobuf_number(at, ANNOTATION_INT, arg->value.u);
	case TRACEPROBE_TYPE_UINT:
		return protobuf_number(at, ANNOTATION_UINT, arg->value.u);
	case TRACEPROBE_TYPE_BOOL:
		return protobuf_number(at, ANNOTATION_BOOL, arg->value.u);
	case TRACEPROBE_TYPE_FLOAT:
	case TRACEPROBE_TYPE_DOUBLE:
		return protobuf_fixed(at, ANNOTATION_DOUBLE, arg->value.u);
	case TRACEPROBE_TYPE_POINTER:
		return protobuf_number(at, ANNOTATION_POINTER, arg->value.u);
	case TRACEPROBE_TYPE_STRING:
		return string_id ? protobuf_number(at, ANNOTATION_STRING_ID, string_id)
				 : protobuf_string(at, ANNOTATION_STRING, arg->value.text);
	case TRACEPROBE_TYPE_CUT_STRING:
		at = protobuf_open(at, ANNOTATION_STRING);
		return protobuf_close(at, escape_put_cut(at, arg->value.text, ESCAPE_BINARY));
	case TRACEPROBE_TYPE_JSON:
		return protobuf_string(at, ANNOTATION_JSON, arg->value.text);
	case TRACEPROBE_TYPE_NULL:
		return protobuf_number(at, ANNOTATION_POINTER, 0);
	default:
		return protobuf_string(at, ANNOTATION_STRING, TEXT(UNREADABLE_TEXT));
	}
}

/* Whether this is an argument of an async span's begin, and its end has the same key. */
static bool key_recurs(const struct traceprobe_event *event, uint32_t index)
{
	uint32_t split = content_begin_arg_count(event);

	for (uint32_t i = split; index < split && i < event->arg_count; i++)
		if (text_equal(event->args[i].key, event->args[index].key))
			return true;
	return false;
}

static char *put_key(const struct job *job, char *at, uint32_t index)
{
	const struct traceprobe_arg *arg = &job->event->args[index];
	size_t padding = job->event->flags & TRACEPROBE_EVENT_UNFINISHED
				 ? content_key_padding(job->event, arg)
				 : 0;

	/* A slice has one value for each key. */
	if (job->event->end_arg_count && key_recurs(job->event, index)) {
		at = protobuf_open(at, ANNOTATION_KEY);
		return protobuf_close(at, PUT(escape_put(at, arg->key, ESCAPE_BINARY), " (begin)"));
	}
	if (!padding)
		return protobuf_number(at, ANNOTATION_KEY_ID, job->labels->keys[index]);
	at = protobuf_open(at, ANNOTATION_KEY);
	return protobuf_close(at, (char *)memset(put_text(at, arg->key), '_', padding) + padding);
}

/* Ends the event that opens a slice with all that describes it. */
static char *close_described(const struct job *job, char *at)
{
	const struct traceprobe_event *event = job->event;
	const uint64_t *strings = job->encoder->labeller.strings.items;
	char *annotation;

	at = put_title(job, at);
	if (job->labels->location)
		at = protobuf_number(at, EVENT_LOCATION, job->labels->location);
	for (uint32_t i = 0; i < event->arg_count; i++) {
		annotation = protobuf_open(at, EVENT_ANNOTATION);
		at = put_value(put_key(job, annotation, i), &event->args[i], strings[i]);
		at = protobuf_close(annotation, at);
	}
	if (event->flags & TRACEPROBE_EVENT_UNFINISHED) {
		annotation = protobuf_open(at, EVENT_ANNOTATION);
		at = protobuf_string(annotation, ANNOTATION_KEY, TEXT(UNFINISHED_KEY));
		at = protobuf_close(annotation, protobuf_number(at, ANNOTATION_BOOL, true));
	}
	return close_packet(job, at);
}

static inline char *open_typed(struct job *job, char *at, unsigned type, uint64_t time_ns)
{
	return protobuf_number(open_event(job, at, time_ns), EVENT_TYPE, type);
}

/* With Chrome's phases Perfetto makes a track for each id itself, so none need be declared. */
static char *open_async(struct job *job, char *at, char phase, uint64_t time_ns)
{
	char *legacy = protobuf_open(open_event(job, at, time_ns), EVENT_LEGACY);

	at = protobuf_number(legacy, LEGACY_PHASE, (uint64_t)phase);
	return protobuf_close(legacy, protobuf_number(at, LEGACY_LOCAL_ID, job->event->id));
}

/* Leaves the packet open. */
static char *open_child_track(struct job *job, char *at, uint64_t track, uint64_t parent,
			      struct traceprobe_text name)
{
	return protobuf_string(protobuf_number(open_track(job, at, track), TRACK_PARENT, parent),
			       TRACK_NAME, name);
}

/* `scratch` is the room that is reserved for the event. The name is kept behind the pid. */
static struct interned find_track(struct intern *tracks, const struct traceprobe_event *event,
				  char *scratch, struct traceprobe_text *name)
{
	char *at = put_text(put_bytes(scratch, &event->thread->pid, sizeof(int32_t)), event->track);
	struct interned track;

	if (event->kind == TRACEPROBE_EVENT_COUNTER && !text_equal(event->name, event->track))
		at = put_text(event->track.size ? PUT(at, ": ") : at, event->name);
	if (intern_is_full(tracks))
		intern_clear(tracks);
	track = intern_get(tracks, (struct traceprobe_text){ scratch, (size_t)(at - scratch) });
	if (track.id)
		*name = (struct traceprobe_text){ (char *)track.record + tracks->extra +
							  sizeof(int32_t),
						  (size_t)(at - scratch) - sizeof(int32_t) };
	return track;
}

/* Moves the job to the first lane of the event's track that is free, if one is. */
static char *enter_lane(struct job *job, char *at)
{
	const struct traceprobe_event *event = job->event;
	struct traceprobe_text name;
	struct interned track;
	uint64_t *free_from_ns, lane = 0;

	job->encoder->named_tracks.extra = LANES * sizeof(*free_from_ns);
	track = find_track(&job->encoder->named_tracks, event, at, &name);
	if (!track.id)
		return NULL;
	free_from_ns = track.record;
	while (event->duration_ns && lane < LANES && free_from_ns[lane] > event->time_ns)
		lane++;
	if (lane == LANES)
		return at;
	job->track = NAMED_TRACKS | (track.id * LANES + lane);
	if (!free_from_ns[lane])
		at = close_packet(job, open_child_track(job, at, job->track,
							process_track(event->thread), name));
	free_from_ns[lane] = MAX(free_from_ns[lane], (event->time_ns + event->duration_ns) ?: 1);
	return at;
}

static char *enter_wait_track(struct job *job, char *at)
{
	uint64_t parent = job->track;

	job->track |= WAIT_TRACKS;
	if (!job->thread->has_wait_track)
		at = close_packet(job,
				  open_child_track(job, at, job->track, parent, TEXT("waits")));
	job->thread->has_wait_track = true;
	return at;
}

static char *put_counter(struct job *job, char *at)
{
	const struct traceprobe_event *event = job->event;
	const struct traceprobe_arg *value = event->args;
	struct traceprobe_text name;
	struct interned track = find_track(&job->encoder->counters, event, at, &name);

	if (!track.id)
		return NULL;
	if (track.is_new) {
		at = protobuf_open(
			open_child_track(job, at, track.id, process_track(event->thread), name),
			TRACK_COUNTER);
		at = close_packet(job, protobuf_close(at, at));
	}
	job->track = track.id;
	at = open_typed(job, at, TYPE_COUNTER, event->time_ns);
	if (value->type == TRACEPROBE_TYPE_FLOAT || value->type == TRACEPROBE_TYPE_DOUBLE) {
		at = protobuf_fixed(at, EVENT_COUNTER_DOUBLE, value->value.u);
	} else if (value->type == TRACEPROBE_TYPE_INT || value->value.i >= 0) {
		at = protobuf_number(at, EVENT_COUNTER_INT, value->value.u);
	} else {
		struct traceprobe_arg large = { .value.d = (double)value->value.u };

		at = protobuf_fixed(at, EVENT_COUNTER_DOUBLE, large.value.u);
	}
	return close_packet(job, at);
}

static char *put_slice(struct job *job, char *at)
{
	const struct traceprobe_event *event = job->event;
	uint64_t time_ns = event->time_ns, end_ns = time_ns + event->duration_ns;

	job->labels = labeller_label(&job->encoder->labeller, job->sequence, &at, event);
	if (!job->labels)
		return NULL;
	/* An async span that is on a track of its own needs no id. */
	switch (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN && !(job->track & THREAD_TRACKS)
			? TRACEPROBE_EVENT_SPAN
			: event->kind) {
	case TRACEPROBE_EVENT_SPAN:
	case TRACEPROBE_EVENT_WAIT:
		at = close_described(job, open_typed(job, at, TYPE_BEGIN, time_ns));
		return close_packet(job, open_typed(job, at, TYPE_END, end_ns));
	case TRACEPROBE_EVENT_ASYNC_SPAN:
		at = close_described(job, open_async(job, at, 'b', time_ns));
		return close_packet(job, put_title(job, open_async(job, at, 'e', end_ns)));
	case TRACEPROBE_EVENT_ASYNC_INSTANT:
		return close_described(job, open_async(job, at, 'n', time_ns));
	default:
		at = open_typed(job, at, TYPE_INSTANT, time_ns);
		if (event->kind == TRACEPROBE_EVENT_FLOW_END)
			at = protobuf_fixed(at, EVENT_FLOW_END, event->id);
		else if (event->kind != TRACEPROBE_EVENT_INSTANT)
			at = protobuf_fixed(at, EVENT_FLOW, event->id);
		return close_described(job, at);
	}
}

/* Forgets every interned id, and has each sequence tell the reader to. */
static void forget_names(struct perfetto_encoder *encoder)
{
	labeller_clear(&encoder->labeller);
	intern_clear(&encoder->stacks.functions);
	intern_clear(&encoder->stacks.stacks);
	intern_clear(&encoder->stacks.mappings);
	for (size_t i = 0; i < SEQUENCE_COUNT; i++)
		encoder->sequences[i].track = 0;
}

char *perfetto_put_event(struct perfetto_encoder *encoder, char *at,
			 const struct traceprobe_event *event)
{
	struct job job = { .encoder = encoder, .event = event };

	if (labeller_is_full(&encoder->labeller) || intern_is_full(&encoder->stacks.stacks) ||
	    intern_is_full(&encoder->stacks.functions))
		forget_names(encoder);
	at = enter_thread(&job, at);
	if (!at)
		return NULL;
	switch (event->kind) {
	case TRACEPROBE_EVENT_COUNTER:
		return event->arg_count ? put_counter(&job, at) : at;
	case TRACEPROBE_EVENT_THREAD_STATE:
		return perfetto_put_state(encoder->runs, at, event);
	case TRACEPROBE_EVENT_SAMPLE:
		return perfetto_put_sample(&encoder->stacks, job.sequence, at, event);
	case TRACEPROBE_EVENT_RENAME:
		return at;
	case TRACEPROBE_EVENT_WAIT:
		return put_slice(&job, enter_wait_track(&job, at));
	default:
		if (event->track.size)
			at = enter_lane(&job, at);
		return at ? put_slice(&job, at) : NULL;
	}
}

static char *put_arrow_end(struct job *job, char *at, const struct arrow_end *end, unsigned field,
			   uint64_t id)
{
	job->track = thread_track(end->pid, end->tid);
	at = protobuf_fixed(open_typed(job, at, TYPE_INSTANT, end->time_ns), field, id);
	at = protobuf_string(at, EVENT_CATEGORY_TEXT, TEXT(ARROW_CATEGORY));
	return close_packet(job, protobuf_string(at, EVENT_NAME_TEXT, TEXT(ARROW_NAME)));
}

char *perfetto_put_arrow(struct perfetto_encoder *encoder, char *at, const struct arrow *arrow)
{
	struct job job = { .encoder = encoder, .sequence = encoder->sequences };

	at = sequence_claim(job.sequence, at, thread_track(arrow->from.pid, arrow->from.tid));
	at = put_arrow_end(&job, at, &arrow->from, EVENT_FLOW, arrow->id);
	return put_arrow_end(&job, at, &arrow->to, EVENT_FLOW_END, arrow->id);
}

void perfetto_release(struct perfetto_encoder *encoder)
{
	forget_names(encoder);
	intern_clear(&encoder->counters);
	intern_clear(&encoder->named_tracks);
	thread_names_clear(&encoder->named);
	free(encoder->stacks.frames.items);
}
