/*
 * Holds each request's events until one of its spans fails, or they reach from first to last over
 * the least duration. Then they go out, and so does all that follows of that request.
 *
 * Nothing says that a request is over: a worker or an async span may outlive its root. So one whose
 * root has ended stays while there is room, and only then is dropped, the oldest first. If the open
 * ones alone fill the memory, the oldest goes out early, with a notice.
 */
#include "requests/slow.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "decode/event_queue.h"
#include "decode/notice.h"
#include "decode/span_ids.h"
#include "support/cleanup.h"
#include "support/table.h"
#include "support/text.h"

#define BUCKETS (1U << 18)
#define HUGE_PAGE ((size_t)2 << 20)
#define LARGEST_SPARE 4096

/* The order in which requests give way. */
enum request_state {
	REQUEST_ENDED,
	REQUEST_FLOWING, /* its root has ended, and one of its flows has not */
	REQUEST_OPEN,
	REQUEST_STATES
};

struct request {
	uint8_t trace_id[16];
	uint64_t first_ns, last_ns;
	struct event_queue events;
	enum request_state state;
	int32_t open_flows;
	bool has_root;
	bool is_cut;			 /* earlier events of it have been dropped */
	struct request *prev, *next;	 /* in its state */
	struct request *chained, **link; /* the next in its bucket, and what points to this one */
};

/* Each request misses the cache here, so all that is known of its hash is in one place. */
struct bucket {
	struct request *requests;
	uint32_t dropped, went_out; /* the tags of the latest two that are no longer held */
};

struct slow {
	struct sink sink;
	struct sink *next;
	const struct trace_summary *summary;
	struct request_options options;
	struct request *latest, *spare;
	struct request *by_state[REQUEST_STATES];
	size_t bytes;
	uint64_t cut_count;
	struct bucket *buckets;
	struct unpacked unpacked;
};

static struct bucket *bucket_of(struct slow *slow, const uint8_t *trace_id, uint32_t *tag)
{
	uint64_t words[2], hash;

	memcpy(words, trace_id, sizeof(words));
	hash = id_mix(words[0] + id_mix(words[1]));
	*tag = (uint32_t)(hash >> 32) | 1;
	return &slow->buckets[hash % BUCKETS];
}

static size_t request_size(const struct request *request)
{
	return sizeof(*request) + request->events.bytes.capacity;
}

static void request_free(struct request *request)
{
	if (request)
		free(request->events.bytes.items);
	free(request);
}

static void request_remove(struct slow *slow, struct request *request, bool went_out)
{
	uint32_t tag;
	struct bucket *bucket = bucket_of(slow, request->trace_id, &tag);

	*(went_out ? &bucket->went_out : &bucket->dropped) = tag;
	*request->link = request->chained;
	if (request->chained)
		request->chained->link = request->link;
	DL_DELETE(slow->by_state[request->state], request);
	slow->bytes -= request_size(request);
	slow->latest = slow->latest == request ? NULL : slow->latest;
	if (slow->spare || request->events.bytes.capacity > LARGEST_SPARE)
		request_free(request);
	else
		slow->spare = request;
}

/* Marks the request of the event that has just gone out. */
static void cut_notice(struct slow *slow, const struct traceprobe_event *last)
{
	const struct traceprobe_arg count = { TEXT("requests"), TRACEPROBE_TYPE_UINT,
					      .value.u = ++slow->cut_count };
	struct traceprobe_event notice = notice_event(TRACEPROBE_NOTICE_REQUEST_CUT, last->thread,
						      last->time_ns + last->duration_ns + 1);

	notice.args = &count;
	notice.arg_count = 1;
	memcpy(notice.trace_id, last->trace_id, sizeof(notice.trace_id));
	if (slow->options.on_notice)
		slow->options.on_notice(slow->options.context, &notice);
	slow->next->event(slow->next, &notice);
}

static void request_send(struct slow *slow, struct request *request, bool is_early)
{
	for (size_t at = 0; event_queue_next(&request->events, &at, &slow->unpacked);)
		slow->next->event(slow->next, &slow->unpacked.event);
	if (is_early)
		cut_notice(slow, &slow->unpacked.event);
	request_remove(slow, request, true);
}

/* Those that will be dropped next were last touched a whole memory ago. */
static void successors_prefetch(struct slow *slow, const struct request *request)
{
	uint32_t tag;

	if (!request->next)
		return;
	__builtin_prefetch(bucket_of(slow, request->next->trace_id, &tag), 1);
	__builtin_prefetch(request->next->events.bytes.items, 1);
	if (request->next->next) {
		__builtin_prefetch(request->next->next, 1);
		__builtin_prefetch(&request->next->next->chained, 1);
	}
}

static void room_make(struct slow *slow)
{
	while (slow->bytes > SLOW_REQUESTS_MEMORY) {
		struct request *request =
			slow->by_state[REQUEST_ENDED] ?: slow->by_state[REQUEST_FLOWING];

		if (request) {
			successors_prefetch(slow, request);
			request_remove(slow, request, false);
			continue;
		}
		request = slow->by_state[REQUEST_OPEN];
		request_send(slow, request, true);
	}
}

static struct request *request_new(struct slow *slow, struct bucket *bucket,
				   const struct traceprobe_event *event, bool is_cut)
{
	struct request *request = slow->spare ?: calloc(1, sizeof(*request));

	if (!request)
		return NULL;
	slow->spare = NULL;
	*request = (struct request){ .first_ns = event->time_ns,
				     .events = request->events,
				     .state = REQUEST_OPEN,
				     .has_root = is_cut,
				     .is_cut = is_cut };
	event_queue_clear(&request->events);
	memcpy(request->trace_id, event->trace_id, sizeof(request->trace_id));
	request->link = &bucket->requests;
	request->chained = TAKE(bucket->requests, request);
	if (request->chained)
		request->chained->link = &request->chained;
	DL_APPEND(slow->by_state[REQUEST_OPEN], request);
	slow->bytes += request_size(request);
	return request;
}

/* NULL if the request's events are to go straight out. */
static struct request *request_get(struct slow *slow, const struct traceprobe_event *event)
{
	struct request *request = slow->latest;
	struct bucket *bucket;
	uint32_t tag;

	if (request && !memcmp(request->trace_id, event->trace_id, sizeof(event->trace_id)))
		return request;
	bucket = bucket_of(slow, event->trace_id, &tag);
	LL_FOREACH2(bucket->requests, request, chained)
	if (!memcmp(request->trace_id, event->trace_id, sizeof(event->trace_id)))
		return slow->latest = request;
	if (bucket->went_out == tag)
		return NULL;
	return slow->latest = request_new(slow, bucket, event, bucket->dropped == tag);
}

static bool request_hold(struct slow *slow, struct request *request,
			 const struct traceprobe_event *event)
{
	enum request_state state;
	bool is_held;

	/* With --min-duration, the root of what is no span may never come. */
	request->has_root |=
		event->span_id ? !event->parent_id || event->flags & TRACEPROBE_EVENT_REMOTE_PARENT
			       : slow->summary->min_duration_ns != 0;
	request->open_flows += (event->kind == TRACEPROBE_EVENT_FLOW_BEGIN) -
			       (event->kind == TRACEPROBE_EVENT_FLOW_END);
	state = !request->has_root	  ? REQUEST_OPEN
		: request->open_flows > 0 ? REQUEST_FLOWING
					  : REQUEST_ENDED;
	if (state != request->state) {
		DL_DELETE(slow->by_state[request->state], request);
		DL_APPEND(slow->by_state[state], request);
		request->state = state;
	}
	slow->bytes -= request_size(request);
	is_held = event_queue_add(&request->events, event);
	slow->bytes += request_size(request);
	return is_held;
}

static void event_take(struct sink *sink, const struct traceprobe_event *event)
{
	struct slow *slow = SINK_OWNER(sink, struct slow);
	struct request *request =
		trace_id_is_set(event->trace_id) ? request_get(slow, event) : NULL;
	bool is_cut = request && request->is_cut;

	if (request) {
		request->first_ns = MIN(request->first_ns, event->time_ns);
		request->last_ns = MAX(request->last_ns, event->time_ns + event->duration_ns);
		if (request->last_ns - request->first_ns < slow->options.slow_ns &&
		    !(event->flags & TRACEPROBE_EVENT_FAILED) &&
		    request_hold(slow, request, event)) {
			room_make(slow);
			return;
		}
		request_send(slow, request, false);
	}
	slow->next->event(slow->next, event);
	if (is_cut)
		cut_notice(slow, event);
}

static int slow_flush(struct sink *sink, struct traceprobe_error *error)
{
	struct sink *next = SINK_OWNER(sink, struct slow)->next;

	return next->flush(next, error);
}

/* Every span has been delivered by now, so what is still held was quick. */
static int slow_close(struct sink *sink, struct traceprobe_error *error)
{
	struct slow *slow = SINK_OWNER(sink, struct slow);
	struct sink *next = slow->next;

	for (size_t state = 0; state < REQUEST_STATES; state++)
		for (struct request *request = slow->by_state[state]; request;)
			request_free(TAKE(request, request->next));
	request_free(slow->spare);
	free(slow->buckets);
	free(slow);
	return next->close(next, error);
}

struct sink *slow_requests_open(struct sink *next, const struct trace_summary *summary,
				const struct request_options *options)
{
	const size_t size = BUCKETS * sizeof(struct bucket);
	struct slow *slow = calloc(1, sizeof(*slow));

	if (!slow || !(slow->buckets = aligned_alloc(HUGE_PAGE, size))) {
		free(slow);
		return NULL;
	}
	/* Or each look at a bucket misses the TLB as well. */
	madvise(slow->buckets, size, MADV_HUGEPAGE);
	memset(slow->buckets, 0, size);
	slow->sink = (struct sink){ .event = event_take, .flush = slow_flush, .close = slow_close };
	slow->next = next;
	slow->summary = summary;
	slow->options = *options;
	return &slow->sink;
}
