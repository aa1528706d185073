#include "write/json_event.h"

#include "write/bytes.h"
#include "write/content.h"
#include "write/json.h"
#include "write/json_value.h"
#include "write/number.h"

/* A state that begins this little before the last edge is a tie; any more, and it is unsorted. */
#define TIE_NS 1000

/* Spans and instants are nearly all of a trace, so their path is one function. */
#define INLINED static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))

/* What we keep for each thread. */
struct __attribute__((may_alias)) thread_notes {
	char ids[64];					/* ,"pid":…,"tid":…,"ts": */
	uint64_t last_state_edge_ns, last_wait_edge_ns; /* 0 until the row has its name */
	uint8_t ids_size;
	bool has_sample_row;
};

_Static_assert(sizeof(struct thread_notes) <= sizeof(((struct named_thread *)0)->notes), "fits");

/* The event that is being written. */
struct job {
	struct json_encoder *encoder;
	const struct traceprobe_event *event;
	const struct json_site *site; /* or NULL */
	struct thread_notes *thread;
};

static inline char *open_object(struct json_encoder *encoder, char *at, char phase)
{
	if (!encoder->as_lines)
		at = encoder->started ? PUT(at, ",\n") : PUT(at, "\n");
	encoder->started = true;
	at = PUT(at, "{\"ph\":\"?\"");
	at[-2] = phase;
	return at;
}

static inline char *close_object(const struct json_encoder *encoder, char *at)
{
	return PUT(at, "}\n") - !encoder->as_lines;
}

static char *put_ids(char *at, const struct traceprobe_thread *thread, int64_t row)
{
	at = number_put_signed(PUT(at, ",\"pid\":"), thread->pid);
	return number_put_signed(PUT(at, ",\"tid\":"), thread->tid + row);
}

static char *put_process_name(struct json_encoder *encoder, char *at,
			      const struct traceprobe_thread *thread)
{
	at = PUT(open_object(encoder, at, 'M'), ",\"name\":\"process_name\"");
	at = PUT(put_ids(at, thread, 0), ",\"args\":{\"name\":");
	at = json_put_string(at, thread->process_name);
	if (thread->cgroup.size)
		at = json_put_string(PUT(at, ",\"cgroup\":"), thread->cgroup);
	if (thread->container_id.size)
		at = json_put_string(PUT(at, ",\"container_id\":"), thread->container_id);
	return close_object(encoder, PUT(at, "}"));
}

static char *put_thread_name(struct json_encoder *encoder, char *at,
			     const struct traceprobe_thread *thread, int64_t row)
{
	at = PUT(open_object(encoder, at, 'M'), ",\"name\":\"thread_name\"");
	at = PUT(put_ids(at, thread, row), ",\"args\":{\"name\":\"");
	at = escape_put(at, thread->name, ESCAPE_JSON);
	if (row)
		at = row == JSON_STATE_ROW  ? PUT(at, " (state)")
		     : row == JSON_WAIT_ROW ? PUT(at, " (waits)")
					    : PUT(at, " (samples)");
	return close_object(encoder, PUT(at, "\"}"));
}

APART char *put_news(struct json_encoder *encoder, char *at, const struct traceprobe_thread *thread,
		     struct thread_notes *notes, unsigned news)
{
	if (news & NEW_PROCESS_NAME)
		at = put_process_name(encoder, at, thread);
	if (news & NEW_THREAD_NAME) {
		at = put_thread_name(encoder, at, thread, 0);
		notes->ids_size =
			(uint8_t)(PUT(put_ids(notes->ids, thread, 0), ",\"ts\":") - notes->ids);
	}
	return at;
}

/* Makes `thread` the one that objects are written for. NULL if memory ran out. */
INLINED char *enter_thread(struct job *job, char *at, const struct traceprobe_thread *thread)
{
	unsigned news;
	struct named_thread *known = thread_names_meet(&job->encoder->named, thread, &news);

	if (!known)
		return NULL;
	job->thread = (struct thread_notes *)known->notes;
	return news ? put_news(job->encoder, at, thread, job->thread, news) : at;
}

APART char *put_title(char *at, struct traceprobe_text category, struct traceprobe_text name)
{
	at = json_put_string(PUT(at, ",\"cat\":"), category);
	return json_put_string(PUT(at, ",\"name\":"), name);
}

APART char *put_key(char *at, const struct traceprobe_event *event, uint32_t index)
{
	size_t padding = content_key_padding(event, &event->args[index]);

	at = escape_put(PUT(at, ",\""), event->args[index].key, ESCAPE_JSON);
	return PUT((char *)memset(at, '_', padding) + padding, "\":");
}

/* `scratch` is the room that is reserved for the event. */
APART void fill_site(struct json_site *site, const struct traceprobe_event *event, char *scratch)
{
	char *at = put_title(scratch, event->category, event->name);

	site->ends[0] = (uint16_t)(at - scratch);
	for (uint32_t i = 0; i < event->arg_count; i++) {
		at = put_key(at, event, i);
		site->ends[i + 1] = (uint16_t)(at - scratch);
	}
	site->fits = at - scratch <= JSON_SITE_TEXT;
	if (site->fits)
		memcpy(site->text, scratch, (size_t)(at - scratch));
}

static const struct json_site *find_site(struct json_encoder *encoder,
					 const struct traceprobe_event *event, char *scratch)
{
	struct json_site *site;

	if (!site_cache_takes(event))
		return NULL;
	site = &encoder->sites[site_cache_slot(event)];
	if (!site_cache_claim(&site->key, event))
		fill_site(site, event, scratch);
	return site->fits ? site : NULL;
}

INLINED char *put_time(const struct json_encoder *encoder, char *at, uint64_t time_ns)
{
	if (time_ns < encoder->origin_ns)
		return number_put_thousandths(PUT(at, "-"), encoder->origin_ns - time_ns);
	return number_put_thousandths(at, time_ns - encoder->origin_ns);
}

/* Members that viewers pass over, and that our reader cannot work out. */
APART char *put_placing(char *at, const struct traceprobe_event *event, char phase)
{
	if (event->track.size)
		at = json_put_string(PUT(at, ",\"track\":"), event->track);
	/* Viewers tell counters of one name apart by this. */
	if (event->track.size && phase == 'C')
		at = json_put_string(PUT(at, ",\"id\":"), event->track);
	if (!(event->flags & TRACEPROBE_EVENT_LINKED) || !strchr("XbIn", phase))
		return at;
	at = number_put_trace_id(PUT(at, ",\"trace_id\":\""), event->trace_id);
	if (event->span_id)
		at = number_put_span_id(PUT(at, "\",\"span_id\":\""), event->span_id);
	if (event->parent_id)
		at = number_put_span_id(PUT(at, "\",\"parent_id\":\""), event->parent_id);
	return event->flags & TRACEPROBE_EVENT_REMOTE_PARENT ? PUT(at, "\",\"remote_parent\":true")
							     : PUT(at, "\"");
}

/* An object, as far as its "ts". */
INLINED char *open_event(const struct job *job, char *at, char phase, uint64_t time_ns)
{
	at = open_object(job->encoder, at, phase);
	if (job->site)
		at = put_padded(at, job->site->text, job->site->ends[0]);
	else
		at = put_title(at, job->event->category, job->event->name);
	if (job->event->flags & TRACEPROBE_EVENT_LINKED || job->event->track.size)
		at = put_placing(at, job->event, phase);
	at = put_padded(at, job->thread->ids, job->thread->ids_size);
	return put_time(job->encoder, at, time_ns);
}

/* Ends an object with the arguments from `first` to `end`, and any mark of an unfinished span. */
INLINED char *close_event(const struct job *job, char *at, uint32_t first, uint32_t end,
			  bool marked)
{
	const struct json_site *site = job->site;
	const struct traceprobe_arg *args = job->event->args;
	char *brace = at = PUT(at, ",\"args\":");

	/* Each member brings a comma, and the first of them becomes the brace. */
	for (size_t i = first; i < end; i++) {
		if (site)
			at = put_padded(at, site->text + site->ends[i],
					site->ends[i + 1] - site->ends[i]);
		else
			at = put_key(at, job->event, (uint32_t)i);
		at = json_put_value(at, &args[i]);
	}
	if (marked && job->event->flags & TRACEPROBE_EVENT_UNFINISHED)
		at = PUT(at, ",\"" UNFINISHED_KEY "\":true");
	*brace = '{';
	return close_object(job->encoder, PUT(at + (at == brace), "}"));
}

INLINED char *put_span(const struct job *job, char *at)
{
	at = open_event(job, at, 'X', job->event->time_ns);
	at = number_put_thousandths(PUT(at, ",\"dur\":"), job->event->duration_ns);
	return close_event(job, at, 0, job->event->arg_count, true);
}

INLINED char *put_instant(const struct job *job, char *at)
{
	at = PUT(open_event(job, at, 'I', job->event->time_ns), ",\"s\":\"t\"");
	return close_event(job, at, 0, job->event->arg_count, false);
}

static char *open_async(const struct job *job, char *at, char phase, uint64_t time_ns)
{
	at = PUT(open_event(job, at, phase, time_ns), ",\"id2\":{\"local\":\"");
	return PUT(number_put_hex(at, job->event->id), "\"}");
}

static char *put_async_span(struct job *job, char *at)
{
	const struct traceprobe_event *event = job->event;
	uint32_t split = content_begin_arg_count(event);

	at = close_event(job, open_async(job, at, 'b', event->time_ns), 0, split, false);
	at = enter_thread(job, at, content_end_thread(event));
	if (!at)
		return NULL;
	at = open_async(job, at, 'e', event->time_ns + event->duration_ns);
	return close_event(job, at, split, event->arg_count, true);
}

static char *put_flow(const struct job *job, char *at, char phase)
{
	at = open_event(job, put_instant(job, at), phase, job->event->time_ns);
	at = PUT(number_put_hex(PUT(at, ",\"id\":\""), job->event->id), "\"");
	return close_object(job->encoder, phase == 'f' ? PUT(at, ",\"bp\":\"e\"") : at);
}

static char *open_row_args(const struct job *job, char *at)
{
	at = number_put_signed(PUT(at, ",\"args\":{\"tid\":"), job->event->thread->tid);
	return number_put_signed(PUT(at, ",\"cpu\":"), job->event->cpu);
}

/* States, and some waits, follow each other with no gap. Edges may not tie, so each ends 1 ns
 * early. */
static char *open_stretch(const struct job *job, char *at, int64_t row, uint64_t *last_edge)
{
	const struct traceprobe_event *event = job->event;
	uint64_t begin = event->time_ns, next = begin + event->duration_ns;

	if (!*last_edge)
		at = put_thread_name(job->encoder, at, event->thread, row);
	else if (*last_edge - begin < TIE_NS)
		begin = *last_edge + 1;
	*last_edge = next > begin + 1 ? next - 1 : begin + 1;

	at = open_object(job->encoder, at, 'X');
	at = put_title(at, event->category, content_name(event));
	at = put_time(job->encoder, PUT(put_ids(at, event->thread, row), ",\"ts\":"), begin);
	return open_row_args(job, number_put_thousandths(PUT(at, ",\"dur\":"), *last_edge - begin));
}

static char *put_state(const struct job *job, char *at)
{
	at = open_stretch(job, at, JSON_STATE_ROW, &job->thread->last_state_edge_ns);
	if (job->event->waker_tid)
		at = number_put_signed(PUT(at, ",\"waker_tid\":"), job->event->waker_tid);
	return close_object(job->encoder, PUT(at, "}"));
}

static char *put_wait(const struct job *job, char *at)
{
	const struct traceprobe_event *event = job->event;

	at = open_stretch(job, at, JSON_WAIT_ROW, &job->thread->last_wait_edge_ns);
	for (uint32_t i = 0; i < event->arg_count; i++)
		at = json_put_value(put_key(at, event, i), &event->args[i]);
	if (event->flags & TRACEPROBE_EVENT_UNFINISHED)
		at = PUT(at, ",\"" UNFINISHED_KEY "\":true");
	return close_object(job->encoder, PUT(at, "}"));
}

static char *put_sample(const struct job *job, char *at)
{
	const struct traceprobe_event *event = job->event;

	if (!job->thread->has_sample_row)
		at = put_thread_name(job->encoder, at, event->thread, JSON_SAMPLE_ROW);
	job->thread->has_sample_row = true;

	at = open_object(job->encoder, at, 'I');
	at = put_title(at, event->category, content_name(event));
	at = PUT(put_ids(at, event->thread, JSON_SAMPLE_ROW), ",\"ts\":");
	at = PUT(put_time(job->encoder, at, event->time_ns), ",\"s\":\"t\"");
	at = json_put_strings(PUT(open_row_args(job, at), ",\"stack\":"), event->frames,
			      event->frame_count);
	return close_object(job->encoder, PUT(at, "}"));
}

APART char *put_other(struct job job, char *at)
{
	const struct traceprobe_event *event = job.event;

	switch (event->kind) {
	case TRACEPROBE_EVENT_COUNTER:
		at = open_event(&job, at, 'C', event->time_ns);
		return close_event(&job, at, 0, event->arg_count, false);
	case TRACEPROBE_EVENT_ASYNC_SPAN:
		return put_async_span(&job, at);
	case TRACEPROBE_EVENT_ASYNC_INSTANT:
		at = open_async(&job, at, 'n', event->time_ns);
		return close_event(&job, at, 0, event->arg_count, false);
	case TRACEPROBE_EVENT_FLOW_BEGIN:
		return put_flow(&job, at, 's');
	case TRACEPROBE_EVENT_FLOW_STEP:
		return put_flow(&job, at, 't');
	case TRACEPROBE_EVENT_FLOW_END:
		return put_flow(&job, at, 'f');
	case TRACEPROBE_EVENT_THREAD_STATE:
		return put_state(&job, at);
	case TRACEPROBE_EVENT_SAMPLE:
		return put_sample(&job, at);
	case TRACEPROBE_EVENT_WAIT:
		return put_wait(&job, at);
	default:
		return at;
	}
}

char *json_put_event(struct json_encoder *encoder, char *at, const struct traceprobe_event *event)
{
	struct job job = { encoder, event, .site = find_site(encoder, event, at) };

	at = enter_thread(&job, at, event->thread);
	if (!at)
		return NULL;
	if (event->kind == TRACEPROBE_EVENT_SPAN)
		return put_span(&job, at);
	return event->kind == TRACEPROBE_EVENT_INSTANT ? put_instant(&job, at) : put_other(job, at);
}

static char *open_arrow_end(struct json_encoder *encoder, char *at, char phase,
			    const struct arrow_end *end)
{
	at = put_title(open_object(encoder, at, phase), TEXT(ARROW_CATEGORY), TEXT(ARROW_NAME));
	at = put_ids(at, &(struct traceprobe_thread){ .pid = end->pid, .tid = end->tid }, 0);
	return put_time(encoder, PUT(at, ",\"ts\":"), end->time_ns);
}

/* Viewers bind no flow to an async span, so each end is an instant, as that of any flow is. */
char *json_put_arrow(struct json_encoder *encoder, char *at, const struct arrow *arrow)
{
	for (int is_head = 0; is_head < 2; is_head++) {
		const struct arrow_end *end = is_head ? &arrow->to : &arrow->from;

		at = close_object(encoder, PUT(open_arrow_end(encoder, at, 'I', end),
					       ",\"s\":\"t\",\"args\":{}"));
		at = open_arrow_end(encoder, at, is_head ? 'f' : 's', end);
		at = PUT(number_put_hex(PUT(at, ",\"id\":\""), arrow->id), "\"");
		at = close_object(encoder, is_head ? PUT(at, ",\"bp\":\"e\"") : at);
	}
	return at;
}
