#include "write/rows.h"

#include "write/bytes.h"
#include "write/json_value.h"
#include "write/stream_sink.h"

#define THREAD_SLOTS 256

/* ClickHouse wants few and large inserts, and answers 500 to what passes, such as a shard's
 * restart. */
const struct http_protocol rows_over_http = {
	.content_type_header = "Content-Type: application/x-ndjson",
	.default_query = "query=INSERT INTO traceprobe FORMAT JSONEachRow",
	.batch_size = (size_t)8 << 20,
	.retries_internal_errors = true,
};

/* The columns that are the same in all rows of a thread. */
struct thread_columns {
	uint64_t revision;
	int32_t tid;
	ARRAY(char) text;
};

struct rows_sink {
	struct stream_sink base;
	struct thread_columns threads[THREAD_SLOTS];
};

static const struct thread_columns *find_thread(struct rows_sink *rows,
						const struct traceprobe_thread *thread)
{
	struct thread_columns *columns = &rows->threads[(uint32_t)thread->tid % THREAD_SLOTS];
	const struct stream *stream = &rows->base.stream;
	struct traceprobe_text service, host;
	char *at;

	if (columns->revision == thread->revision && columns->tid == thread->tid)
		return columns;
	service = destination_service(stream->destination)
			  ? text_of(destination_service(stream->destination))
			  : thread->process_name;
	host = content_host(stream->summary);
	if (!ARRAY_RESERVE(
		    columns->text,
		    (service.size + host.size + content_thread_size(thread)) * ESCAPE_GROWTH + 256))
		return NULL;
	at = json_put_string(PUT(columns->text.items, ",\"host\":"), host);
	at = json_put_string(PUT(at, ",\"service\":"), service);
	at = json_put_string(PUT(at, ",\"cgroup\":"), thread->cgroup);
	at = json_put_string(PUT(at, ",\"container_id\":"), thread->container_id);
	at = number_put_signed(PUT(at, ",\"pid\":"), thread->pid);
	at = number_put_signed(PUT(at, ",\"tid\":"), thread->tid);
	at = json_put_string(PUT(at, ",\"thread\":"), thread->name);
	columns->text.count = (size_t)(at - columns->text.items);
	columns->revision = thread->revision;
	columns->tid = thread->tid;
	return columns;
}

/* A column has one type, so every value is a string. */
static char *put_value(char *at, const struct traceprobe_arg *arg)
{
	char *end;

	if (arg->type == TRACEPROBE_TYPE_JSON)
		return json_put_string(at, arg->value.text);
	if (arg->type == TRACEPROBE_TYPE_NULL)
		return PUT(at, "\"\"");
	if (arg_has_text(arg))
		return json_put_other_value(at, arg);
	end = json_put_value(at + 1, arg);
	if (at[1] == '"')
		return json_put_value(at, arg);
	*at = '"';
	return PUT(end, "\"");
}

static char *put_args(char *at, const struct traceprobe_event *event)
{
	at = PUT(at, ",\"arg_keys\":[");
	for (uint32_t i = 0; i < event->arg_count; i++)
		at = json_put_string(i ? PUT(at, ",") : at, event->args[i].key);
	at = PUT(at, "],\"arg_values\":[");
	for (uint32_t i = 0; i < event->arg_count; i++)
		at = put_value(i ? PUT(at, ",") : at, &event->args[i]);
	return PUT(at, "]");
}

static char *put_ids(char *at, const struct traceprobe_event *event)
{
	at = PUT(at, ",\"trace_id\":\"");
	if (event->span_id || event->parent_id)
		at = number_put_trace_id(at, event->trace_id);
	at = PUT(at, "\",\"span_id\":\"");
	if (event->span_id)
		at = number_put_span_id(at, event->span_id);
	at = PUT(at, "\",\"parent_id\":\"");
	if (event->parent_id)
		at = number_put_span_id(at, event->parent_id);
	return PUT(at, "\"");
}

static char *put_bool(char *at, bool value)
{
	return value ? PUT(at, "true") : PUT(at, "false");
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct rows_sink *rows = (struct rows_sink *)sink;
	struct stream *stream = &rows->base.stream;
	const struct thread_columns *thread = find_thread(rows, event->thread);
	char *at;

	if (!thread)
		stream_fail(stream, ENOMEM);
	if (!thread || event->kind == TRACEPROBE_EVENT_RENAME)
		return;
	at = stream_sink_reserve(&rows->base, &event,
				 ~(unsigned)(event->span_id ? DETAIL_IDS | DETAIL_ID : DETAIL_IDS),
				 thread->text.count);
	if (!at)
		return;
	at = number_put_unsigned(PUT(at, "{\"time_ns\":"),
				 content_wall_ns(stream->summary, event->time_ns));
	at = number_put_unsigned(PUT(at, ",\"duration_ns\":"), event->duration_ns);
	at = put_text(PUT(at, ",\"kind\":\""), text_of(content_kind_name(event->kind)));
	at = json_put_string(PUT(at, "\",\"category\":"), event->category);
	at = json_put_string(PUT(at, ",\"name\":"), content_name(event));
	at = put_ids(put_padded(at, thread->text.items, thread->text.count), event);
	at = put_bool(PUT(at, ",\"error\":"), event->flags & TRACEPROBE_EVENT_FAILED);
	at = put_bool(PUT(at, ",\"unfinished\":"), event->flags & TRACEPROBE_EVENT_UNFINISHED);
	stream_commit(stream, PUT(put_args(at, event), "}\n"), event->hits);
}

static int close_sink(struct sink *sink, struct traceprobe_error *error)
{
	for (size_t i = 0; i < THREAD_SLOTS; i++)
		free(((struct rows_sink *)sink)->threads[i].text.items);
	return stream_sink_close(sink, error);
}

struct sink *rows_sink_open(struct destination *destination, const struct trace_summary *summary,
			    struct traceprobe_error *error)
{
	struct rows_sink *rows = stream_sink_open(sizeof(*rows), destination, summary, NULL, error);

	if (!rows)
		return NULL;
	rows->base.sink.event = take_event;
	rows->base.sink.close = close_sink;
	return &rows->base.sink;
}
