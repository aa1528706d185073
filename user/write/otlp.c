/*
 * Spans are gathered in groups, one for each process and category. An instant comes before the span
 * that holds it, and waits for it. Those that have no span, or whose span does not come soon
 * enough, go out as the events of a span named "instants", so that none is dropped.
 */
#include "write/otlp.h"

#include <sys/param.h>
#include <xxhash.h>

#include "support/clock.h"
#include "support/table.h"
#include "write/bytes.h"
#include "write/otlp_message.h"
#include "write/stream_sink.h"

#define GROUP_SIZE ((size_t)64 << 10)
#define MOST_GROUPS 256
#define GROUP_SLOTS 256
#define EVENTS_SIZE ((size_t)256 << 10) /* of one span */
#define ALL_EVENTS_SIZE ((size_t)16 << 20)
#define LONGEST_WAIT_NS (60 * NS_PER_S)

const struct http_protocol otlp_over_http = {
	.content_type_header = "Content-Type: application/x-protobuf",
	.default_path = "/v1/traces",
	.batch_size = STREAM_BATCH_SIZE,
	.configure = otel_configure_http,
	.read_answer = otlp_read_answer,
};

struct batch {
	ARRAY(char) bytes;
	uint32_t hits;
};

struct group {
	struct batch spans;
	size_t waiters;				/* lists of instants that point to it */
	struct traceprobe_text resource, scope; /* together in `key` */
	UT_hash_handle hh;
	char key[];
};

/* The instants of one span, or those of one thread that are in none. */
struct instants {
	uint64_t key;
	struct batch events;
	struct group *group;
	struct traceprobe_event carrier;
	struct traceprobe_thread thread;
	UT_hash_handle hh;
};

struct otlp_sink {
	struct stream_sink base;
	struct otlp_origin origin;
	struct time_splitter splitter;
	struct group *groups;
	size_t new_groups; /* since they were last sent */
	struct {
		uint64_t revision;
		struct group *group;
	} recent[GROUP_SLOTS];
	struct instants *waiting; /* oldest first */
	size_t waiting_size;
	uint64_t latest_ns, carriers;
};

static char *batch_reserve(struct otlp_sink *otlp, struct batch *batch, size_t size)
{
	if (ARRAY_RESERVE(batch->bytes, batch->bytes.count + size))
		return batch->bytes.items + batch->bytes.count;
	stream_fail(&otlp->base.stream, ENOMEM);
	return NULL;
}

static struct traceprobe_text batch_text(const struct batch *batch)
{
	return (struct traceprobe_text){ batch->bytes.items, batch->bytes.count };
}

static void group_send(struct otlp_sink *otlp, struct group *group)
{
	struct traceprobe_text spans = batch_text(&group->spans);
	char *at = stream_reserve(&otlp->base.stream, group->resource.size +
							      group->scope.size * ESCAPE_GROWTH +
							      spans.size + 64);

	if (at && spans.size)
		stream_commit(&otlp->base.stream,
			      otlp_put_group(at, group->resource, group->scope, spans),
			      group->spans.hits);
	group->spans.bytes.count = group->spans.hits = 0;
}

/* Also forgets them, so that processes that have gone take no memory. */
static void groups_send(struct otlp_sink *otlp)
{
	struct group *group, *next;

	memset(otlp->recent, 0, sizeof(otlp->recent));
	HASH_ITER(hh, otlp->groups, group, next) {
		group_send(otlp, group);
		free(group->spans.bytes.items);
		group->spans = (struct batch){ 0 };
		if (!group->waiters) {
			HASH_DEL(otlp->groups, group);
			free(group);
		}
	}
	otlp->new_groups = 0;
}

static struct group *group_look_up(struct otlp_sink *otlp, const struct traceprobe_event *event)
{
	struct group *group;
	size_t size;
	char *key;

	if (otlp->new_groups == MOST_GROUPS)
		groups_send(otlp);
	key = stream_reserve(&otlp->base.stream,
			     content_bound(event) + otlp_origin_bound(&otlp->origin));
	if (!key)
		return NULL;
	size = (size_t)(put_text(otlp_put_resource(key, &otlp->origin, event->thread),
				 event->category) -
			key);
	HASH_FIND(hh, otlp->groups, key, size, group);
	if (group)
		return group;
	group = calloc(1, sizeof(*group) + size);
	if (group) {
		group->resource = (struct traceprobe_text){ memcpy(group->key, key, size),
							    size - event->category.size };
		group->scope = (struct traceprobe_text){ group->key + group->resource.size,
							 event->category.size };
		HASH_ADD_KEYPTR(hh, otlp->groups, group->key, size, group);
		otlp->new_groups++;
	}
	if (group && HASH_ADDED(group))
		return group;
	free(group);
	stream_fail(&otlp->base.stream, ENOMEM);
	return NULL;
}

static struct group *group_of(struct otlp_sink *otlp, const struct traceprobe_event *event)
{
	__auto_type slot = &otlp->recent[((uint32_t)event->thread->tid * 7 +
					  (event->site ? event->site->id : 0)) %
					 GROUP_SLOTS];

	if (!slot->group || slot->revision != event->thread->revision ||
	    !text_equal(slot->group->scope, event->category)) {
		slot->group = group_look_up(otlp, event);
		slot->revision = event->thread->revision;
	}
	return slot->group;
}

static void group_add(struct otlp_sink *otlp, struct group *group,
		      const struct traceprobe_event *span, const struct batch *events)
{
	char *at = batch_reserve(otlp, &group->spans, content_bound(span) + events->bytes.count);
	struct time_split split;
	bool has_split = span->kind == TRACEPROBE_EVENT_SPAN && otlp->splitter.threads &&
			 time_splitter_take(&otlp->splitter, span, &split);

	if (!at)
		return;
	at = otlp_put_span(at, otlp->origin.summary, span, batch_text(events),
			   has_split ? &split : NULL);
	group->spans.bytes.count = (size_t)(at - group->spans.bytes.items);
	group->spans.hits += span->hits + events->hits;
	if (group->spans.bytes.count >= GROUP_SIZE)
		group_send(otlp, group);
}

static void instants_free(struct otlp_sink *otlp, struct instants *instants)
{
	HASH_DEL(otlp->waiting, instants);
	otlp->waiting_size -= instants->events.bytes.capacity;
	instants->group->waiters--;
	free(instants->events.bytes.items);
	free(instants);
}

static void instants_send_alone(struct otlp_sink *otlp, struct instants *instants)
{
	struct traceprobe_event *carrier = &instants->carrier;
	const uint64_t seed[] = { otlp->origin.summary->origin_wall_ns, instants->key,
				  carrier->time_ns, otlp->carriers++ };
	XXH128_hash_t hash = XXH3_128bits(seed, sizeof(seed));

	carrier->span_id = hash.low64 | 1;
	if (!carrier->parent_id)
		memcpy(carrier->trace_id, &hash, sizeof(carrier->trace_id));
	group_add(otlp, instants->group, carrier, &instants->events);
	instants_free(otlp, instants);
}

static struct instants *instants_find(const struct otlp_sink *otlp, uint64_t key)
{
	struct instants *instants;

	HASH_FIND(hh, otlp->waiting, &key, sizeof(key), instants);
	return instants;
}

static struct instants *instants_new(struct otlp_sink *otlp, uint64_t key,
				     const struct traceprobe_event *first)
{
	struct group *group = group_of(otlp, first);
	struct traceprobe_text name = first->thread->name;
	struct instants *instants = group ? calloc(1, sizeof(*instants) + name.size) : NULL;

	if (!instants)
		return NULL;
	instants->key = key;
	instants->group = group;
	instants->thread =
		(struct traceprobe_thread){ .tid = first->thread->tid,
					    .name = { (char *)(instants + 1), name.size } };
	put_text((char *)(instants + 1), name);
	instants->carrier = (struct traceprobe_event){ .kind = TRACEPROBE_EVENT_ASYNC_SPAN,
						       .time_ns = first->time_ns,
						       .name = TEXT("instants"),
						       .thread = &instants->thread,
						       .parent_id = first->parent_id };
	memcpy(instants->carrier.trace_id, first->trace_id, sizeof(first->trace_id));
	HASH_ADD(hh, otlp->waiting, key, sizeof(key), instants);
	if (!HASH_ADDED(instants)) {
		free(instants);
		return NULL;
	}
	group->waiters++;
	return instants;
}

static void take_instant(struct otlp_sink *otlp, const struct traceprobe_event *event)
{
	uint64_t key = event->parent_id ?: event->thread->revision;
	struct instants *instants = instants_find(otlp, key) ?: instants_new(otlp, key, event);
	char *at = instants ? stream_reserve(&otlp->base.stream, content_bound(event)) : NULL;
	struct traceprobe_event *carrier;
	size_t size, before;

	if (!at) {
		stream_fail(&otlp->base.stream, ENOMEM);
		return;
	}
	/* Encoded aside, since thousands of lists cannot each keep room for the worst case. */
	size = (size_t)(otlp_put_event(at, otlp->origin.summary, event) - at);
	before = instants->events.bytes.capacity;
	if (!batch_reserve(otlp, &instants->events, size))
		return;
	memcpy(instants->events.bytes.items + instants->events.bytes.count, at, size);
	instants->events.bytes.count += size;
	instants->events.hits += event->hits;
	otlp->waiting_size += instants->events.bytes.capacity - before;
	carrier = &instants->carrier;
	carrier->duration_ns =
		MAX(carrier->time_ns + carrier->duration_ns, event->time_ns) - carrier->time_ns;
	if (instants->events.bytes.count >= EVENTS_SIZE)
		instants_send_alone(otlp, instants);
	while (otlp->waiting &&
	       otlp->waiting_size + HASH_COUNT(otlp->waiting) * sizeof(*instants) > ALL_EVENTS_SIZE)
		instants_send_alone(otlp, otlp->waiting);
}

static void take_span(struct otlp_sink *otlp, const struct traceprobe_event *span)
{
	struct instants *instants = instants_find(otlp, span->span_id);
	struct group *group = group_of(otlp, span);

	if (group)
		group_add(otlp, group, span, instants ? &instants->events : &(struct batch){ 0 });
	if (instants)
		instants_free(otlp, instants);
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct otlp_sink *otlp = (struct otlp_sink *)sink;

	if (otlp->base.stream.status)
		return;
	otlp->latest_ns = event->time_ns;
	if (event->kind == TRACEPROBE_EVENT_THREAD_STATE)
		time_splitter_add(&otlp->splitter, event);
	if (event->kind == TRACEPROBE_EVENT_SPAN || event->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		take_span(otlp, event);
	else if (event->kind == TRACEPROBE_EVENT_INSTANT || content_has_id(event))
		take_instant(otlp, event);
	else
		otlp->base.stream.destination->left_out_hits += event->hits;
}

static void send_all(struct otlp_sink *otlp, bool is_last)
{
	struct instants *instants, *next;

	HASH_ITER(hh, otlp->waiting, instants, next)
		if (is_last || !instants->carrier.parent_id ||
		    instants->carrier.time_ns + LONGEST_WAIT_NS < otlp->latest_ns)
			instants_send_alone(otlp, instants);
	groups_send(otlp);
}

static int flush_sink(struct sink *sink, struct traceprobe_error *error)
{
	struct otlp_sink *otlp = (struct otlp_sink *)sink;

	send_all(otlp, false);
	return stream_flush(&otlp->base.stream, error);
}

static int close_sink(struct sink *sink, struct traceprobe_error *error)
{
	struct otlp_sink *otlp = (struct otlp_sink *)sink;

	send_all(otlp, true);
	time_splitter_free(&otlp->splitter);
	otel_pairs_free(&otlp->origin.attributes);
	return stream_sink_close(sink, error);
}

struct sink *otlp_sink_open(struct destination *destination, const struct trace_summary *summary,
			    struct traceprobe_error *error)
{
	struct otlp_sink *otlp = stream_sink_open(sizeof(*otlp), destination, summary, NULL, error);

	if (!otlp)
		return NULL;
	otlp->base.sink =
		(struct sink){ .event = take_event, .flush = flush_sink, .close = close_sink };
	otlp->origin = (struct otlp_origin){ summary, .service = destination_service(destination) };
	if (otel_pairs_read(&otlp->origin.attributes, OTEL_RESOURCE_VARIABLE, error) == 0)
		return &otlp->base.sink;
	close_sink(&otlp->base.sink, NULL);
	return NULL;
}
