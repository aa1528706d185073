#include "write/otlp_message.h"

#include <sys/param.h>

#include "write/content.h"
#include "write/number.h"
#include "write/protobuf.h"

enum {
	REQUEST_RESOURCE_SPANS = 1,
	GROUP_RESOURCE = 1,
	GROUP_SCOPE_SPANS = 2,
	RESOURCE_ATTRIBUTE = 1,
};
enum {
	SCOPE_SPANS_SCOPE = 1,
	SCOPE_SPANS_SPAN = 2,
	SCOPE_NAME = 1
};
enum {
	SPAN_TRACE_ID = 1,
	SPAN_ID = 2,
	SPAN_PARENT_ID = 4,
	SPAN_NAME = 5,
	SPAN_KIND = 6,
	SPAN_START = 7,
	SPAN_END = 8,
	SPAN_ATTRIBUTE = 9,
	SPAN_EVENT = 11,
	SPAN_STATUS = 15,
	SPAN_FLAGS = 16,
};
enum {
	FLAG_SAMPLED = 0x1,
	FLAG_KNOWS_IF_REMOTE = 0x100,
	FLAG_REMOTE_PARENT = 0x200,
};
enum {
	KIND_INTERNAL = 1,
	KIND_SERVER = 2,
	KIND_CLIENT = 3
};
enum {
	EVENT_TIME = 1,
	EVENT_NAME = 2,
	EVENT_ATTRIBUTE = 3
};
enum {
	STATUS_MESSAGE = 2,
	STATUS_CODE = 3,
	CODE_ERROR = 2
};
enum {
	PAIR_KEY = 1,
	PAIR_VALUE = 2
};
enum {
	VALUE_STRING = 1,
	VALUE_BOOL = 2,
	VALUE_INT = 3,
	VALUE_DOUBLE = 4
};
enum {
	RESPONSE_PARTIAL_SUCCESS = 1,
	ANSWER_REJECTED_SPANS = 1,
	ANSWER_MESSAGE = 2
};

#define STRING(key, ...) \
	(&(struct traceprobe_arg){ TEXT(key), TRACEPROBE_TYPE_STRING, { .text = __VA_ARGS__ } })
#define NUMBER(key, number) \
	(&(struct traceprobe_arg){ TEXT(key), TRACEPROBE_TYPE_INT, { .i = (int64_t)(number) } })

/* OTLP's integers are signed, so the largest unsigned ones are strings, as pointers are. */
static inline char *put_value(char *at, const struct traceprobe_arg *arg)
{
	char *text = protobuf_open(at, VALUE_STRING);

	switch (arg->type) {
	case TRACEPROBE_TYPE_UINT:
		if (arg->value.u > INT64_MAX)
			return protobuf_close(text, number_put_unsigned(text, arg->value.u));
		return protobuf_number(at, VALUE_INT, arg->value.u);
	case TRACEPROBE_TYPE_INT:
		return protobuf_number(at, VALUE_INT, arg->value.u);
	case TRACEPROBE_TYPE_BOOL:
		return protobuf_number(at, VALUE_BOOL, arg->value.u);
	case TRACEPROBE_TYPE_FLOAT:
	case TRACEPROBE_TYPE_DOUBLE:
		return protobuf_fixed(at, VALUE_DOUBLE, arg->value.u);
	case TRACEPROBE_TYPE_POINTER:
		return protobuf_close(text, number_put_hex(text, arg->value.u));
	case TRACEPROBE_TYPE_STRING:
	case TRACEPROBE_TYPE_JSON:
		return protobuf_string(at, VALUE_STRING, arg->value.text);
	case TRACEPROBE_TYPE_CUT_STRING:
		return protobuf_close(text, escape_put_cut(text, arg->value.text, ESCAPE_BINARY));
	case TRACEPROBE_TYPE_NULL:
		return at;
	default:
		return protobuf_string(at, VALUE_STRING, TEXT(UNREADABLE_TEXT));
	}
}

static char *put_attribute(char *at, unsigned field, const struct traceprobe_arg *arg)
{
	char *pair = protobuf_open(at, field);
	char *value = protobuf_open(protobuf_string(pair, PAIR_KEY, arg->key), PAIR_VALUE);

	return protobuf_close(pair, protobuf_close(value, put_value(value, arg)));
}

/* Keys must be distinct. */
static inline bool has_key(const struct traceprobe_event *event, uint32_t first,
			   struct traceprobe_text key)
{
	for (uint32_t i = first; i < event->arg_count; i++)
		if (text_equal(event->args[i].key, key))
			return true;
	return false;
}

static char *put_unless_given(char *at, const struct traceprobe_event *span,
			      const struct traceprobe_arg *arg)
{
	return has_key(span, 0, arg->key) ? at : put_attribute(at, SPAN_ATTRIBUTE, arg);
}

size_t otlp_origin_bound(const struct otlp_origin *origin)
{
	size_t size = origin->service ? strlen(origin->service) : 0;

	ARRAY_EACH(pair, origin->attributes.list)
		size += strlen(pair->key) + strlen(pair->value) + 16;
	return size * ESCAPE_GROWTH;
}

/* What the user has stated comes before what we have found. */
static char *put_found(char *at, const struct otlp_origin *origin, const struct traceprobe_arg *arg)
{
	if ((arg_has_text(arg) && !arg->value.text.size) ||
	    otel_pairs_find(&origin->attributes, arg->key.data))
		return at;
	return put_attribute(at, RESOURCE_ATTRIBUTE, arg);
}

char *otlp_put_resource(char *at, const struct otlp_origin *origin,
			const struct traceprobe_thread *thread)
{
	const char *service =
		origin->service ?: otel_pairs_find(&origin->attributes, "service.name");
	char *resource = protobuf_open(at, GROUP_RESOURCE);

	at = put_attribute(resource, RESOURCE_ATTRIBUTE,
			   STRING("service.name", service ? text_of(service)
						  : thread->process_name.size
							  ? thread->process_name
							  : TEXT("unknown_service")));
	at = put_found(at, origin, STRING("host.name", content_host(origin->summary)));
	at = put_found(at, origin, NUMBER("process.pid", thread->pid));
	at = put_found(at, origin, STRING("process.executable.name", thread->process_name));
	at = put_found(at, origin, STRING("process.linux.cgroup", thread->cgroup));
	at = put_found(at, origin, STRING("container.id", thread->container_id));
	at = put_found(at, origin, STRING("telemetry.sdk.name", TEXT("traceprobe")));
	at = put_found(at, origin, STRING("telemetry.sdk.version", TEXT(TRACEPROBE_VERSION)));
	ARRAY_EACH(pair, origin->attributes.list)
		if (strcmp(pair->key, "service.name") != 0 &&
		    otel_pairs_find(&origin->attributes, pair->key) == pair->value)
			at = put_attribute(
				at, RESOURCE_ATTRIBUTE,
				&(struct traceprobe_arg){ text_of(pair->key),
							  TRACEPROBE_TYPE_STRING,
							  { .text = text_of(pair->value) } });
	return protobuf_close(resource, at);
}

char *otlp_put_group(char *at, struct traceprobe_text resource, struct traceprobe_text scope,
		     struct traceprobe_text spans)
{
	char *group = protobuf_open(at, REQUEST_RESOURCE_SPANS);
	char *scope_spans = protobuf_open(put_text(group, resource), GROUP_SCOPE_SPANS);

	at = protobuf_open(scope_spans, SCOPE_SPANS_SCOPE);
	at = put_text(protobuf_close(at, protobuf_string(at, SCOPE_NAME, scope)), spans);
	return protobuf_close(group, protobuf_close(scope_spans, at));
}

static char *put_id(char *at, unsigned field, uint64_t id)
{
	id = htobe64(id);
	at = protobuf_open(at, field);
	return protobuf_close(at, put_bytes(at, &id, sizeof(id)));
}

static char *put_split(char *at, const struct time_split *split)
{
	const uint64_t *ns = split->state_ns;

	at = put_attribute(at, SPAN_ATTRIBUTE,
			   NUMBER("traceprobe.running_ns", ns[TRACEPROBE_THREAD_RUNNING]));
	at = put_attribute(at, SPAN_ATTRIBUTE,
			   NUMBER("traceprobe.runnable_ns", ns[TRACEPROBE_THREAD_RUNNABLE]));
	at = put_attribute(at, SPAN_ATTRIBUTE,
			   NUMBER("traceprobe.sleeping_ns", ns[TRACEPROBE_THREAD_SLEEPING]));
	at = put_attribute(at, SPAN_ATTRIBUTE,
			   NUMBER("traceprobe.blocked_ns", ns[TRACEPROBE_THREAD_BLOCKED]));
	at = put_attribute(at, SPAN_ATTRIBUTE,
			   NUMBER("traceprobe.longest_wait_ns", split->longest_ns));
	return put_attribute(
		at, SPAN_ATTRIBUTE,
		STRING("traceprobe.longest_wait", content_state_name(split->longest_state)));
}

static char *put_span_attributes(char *at, const struct traceprobe_event *span)
{
	uint32_t begin_count = content_begin_arg_count(span);

	/* Of a key that an async span has at both ends, the end's value counts. */
	for (uint32_t i = 0; i < span->arg_count; i++)
		if (i >= begin_count || !has_key(span, begin_count, span->args[i].key))
			at = put_attribute(at, SPAN_ATTRIBUTE, &span->args[i]);
	at = put_unless_given(at, span, NUMBER("thread.id", span->thread->tid));
	at = put_unless_given(at, span, STRING("thread.name", span->thread->name));
	if (span->track.size)
		at = put_attribute(at, SPAN_ATTRIBUTE, STRING("traceprobe.track", span->track));
	if (span->flags & TRACEPROBE_EVENT_UNFINISHED)
		at = put_attribute(at, SPAN_ATTRIBUTE,
				   &(struct traceprobe_arg){ TEXT("traceprobe.unfinished"),
							     TRACEPROBE_TYPE_BOOL,
							     { .u = true } });
	return at;
}

static char *put_failure(char *at, const struct traceprobe_event *span)
{
	char *status = at = protobuf_open(at, SPAN_STATUS);

	for (uint32_t i = 0; i < span->arg_count; i++)
		if (text_equal(span->args[i].key, TEXT("error")) && arg_has_text(&span->args[i]))
			at = protobuf_string(status, STATUS_MESSAGE, span->args[i].value.text);
	return protobuf_close(status, protobuf_number(at, STATUS_CODE, CODE_ERROR));
}

static unsigned kind_of(const struct traceprobe_event *span)
{
	if (span->flags & TRACEPROBE_EVENT_REMOTE_PARENT)
		return KIND_SERVER;
	return has_key(span, 0, TEXT("traceparent_out")) ? KIND_CLIENT : KIND_INTERNAL;
}

char *otlp_put_span(char *at, const struct trace_summary *summary,
		    const struct traceprobe_event *span, struct traceprobe_text events,
		    const struct time_split *split)
{
	uint64_t start_ns = content_wall_ns(summary, span->time_ns);
	char *message = protobuf_open(at, SCOPE_SPANS_SPAN);

	at = protobuf_open(message, SPAN_TRACE_ID);
	at = protobuf_close(at, put_bytes(at, span->trace_id, sizeof(span->trace_id)));
	at = put_id(at, SPAN_ID, span->span_id);
	if (span->parent_id)
		at = put_id(at, SPAN_PARENT_ID, span->parent_id);
	at = protobuf_number(protobuf_string(at, SPAN_NAME, span->name), SPAN_KIND, kind_of(span));
	at = protobuf_fixed(protobuf_fixed(at, SPAN_START, start_ns), SPAN_END,
			    start_ns + span->duration_ns);
	at = put_span_attributes(at, span);
	at = put_text(split ? put_split(at, split) : at, events);
	if (span->flags & TRACEPROBE_EVENT_FAILED)
		at = put_failure(at, span);
	at = put_little_endian(
		protobuf_tag(at, SPAN_FLAGS, WIRE_FIXED32),
		FLAG_SAMPLED | FLAG_KNOWS_IF_REMOTE |
			(span->flags & TRACEPROBE_EVENT_REMOTE_PARENT ? FLAG_REMOTE_PARENT : 0),
		4);
	return protobuf_close(message, at);
}

char *otlp_put_event(char *at, const struct trace_summary *summary,
		     const struct traceprobe_event *instant)
{
	char *message = protobuf_open(at, SPAN_EVENT);

	at = protobuf_fixed(message, EVENT_TIME, content_wall_ns(summary, instant->time_ns));
	at = protobuf_string(at, EVENT_NAME, instant->name);
	for (uint32_t i = 0; i < instant->arg_count; i++)
		at = put_attribute(at, EVENT_ATTRIBUTE, &instant->args[i]);
	return protobuf_close(message, at);
}

static bool take_varint(struct traceprobe_text *rest, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; rest->size && shift < 64; shift += 7) {
		uint8_t byte = (uint8_t)*rest->data++;

		rest->size--;
		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* The last such field of a message. False if the message is malformed. */
static bool find_field(struct traceprobe_text rest, unsigned field, enum wire_type type,
		       uint64_t *number, struct traceprobe_text *bytes)
{
	while (rest.size) {
		uint64_t tag, value = 0, size;

		if (!take_varint(&rest, &tag) ||
		    ((tag % 8 == WIRE_VARINT || tag % 8 == WIRE_BYTES) &&
		     !take_varint(&rest, &value)))
			return false;
		size = tag % 8 == WIRE_VARINT	 ? 0
		       : tag % 8 == WIRE_BYTES	 ? value
		       : tag % 8 == WIRE_FIXED64 ? 8
		       : tag % 8 == WIRE_FIXED32 ? 4
						 : UINT64_MAX;
		if (size > rest.size)
			return false;
		if (tag == (field << 3 | type) && number)
			*number = value;
		if (tag == (field << 3 | type) && bytes)
			*bytes = (struct traceprobe_text){ rest.data, size };
		rest = (struct traceprobe_text){ rest.data + size, rest.size - size };
	}
	return true;
}

struct http_answer otlp_read_answer(bool is_success, struct traceprobe_text body)
{
	struct traceprobe_text partial = TEXT(""), message = TEXT("");
	uint64_t spans = 0;

	/* A proxy fails in plain text. */
	if (!is_success)
		return (struct http_answer){ .message = find_field(body, ANSWER_MESSAGE, WIRE_BYTES,
								   NULL, &message) &&
									message.size
								? message
								: body };
	if (!find_field(body, RESPONSE_PARTIAL_SUCCESS, WIRE_BYTES, NULL, &partial) ||
	    !find_field(partial, ANSWER_REJECTED_SPANS, WIRE_VARINT, &spans, NULL) ||
	    !find_field(partial, ANSWER_MESSAGE, WIRE_BYTES, NULL, &message))
		return (struct http_answer){ 0 };
	/* It does not say which spans, so each counts as a begin and an end. */
	return (struct http_answer){ spans > INT64_MAX ? 0 : 2 * spans, message };
}
