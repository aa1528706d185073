#include "write/text.h"

#include "support/clock.h"
#include "write/bytes.h"
#include "write/content.h"
#include "write/json_value.h"
#include "write/number.h"
#include "write/stream_sink.h"

#define SECONDS_WIDTH 4

static char *put_plain(char *at, struct traceprobe_text text)
{
	return escape_put(at, text, ESCAPE_TERMINAL);
}

static char *put_seconds(char *at, uint64_t time_ns)
{
	char digits[NUMBER_BOUND];
	size_t count = (size_t)(number_put_unsigned(digits, time_ns / NS_PER_S) - digits);
	char *point;

	for (size_t i = count; i < SECONDS_WIDTH; i++)
		*at++ = ' ';
	point = put_bytes(at, digits, count);
	/* A leading 1 keeps the fraction's zeros, and then gives way to the point. */
	at = number_put_unsigned(point, NS_PER_S + time_ns % NS_PER_S);
	*point = '.';
	return at;
}

static char *put_duration(char *at, uint64_t duration_ns)
{
	if (duration_ns < NS_PER_MS)
		return PUT(number_put_thousandths(at, duration_ns), "us");
	if (duration_ns < NS_PER_S)
		return PUT(number_put_thousandths(at, duration_ns / 1000), "ms");
	return PUT(number_put_thousandths(at, duration_ns / NS_PER_MS), "s");
}

static char *put_value(char *at, const struct traceprobe_arg *arg)
{
	switch (arg->type) {
	case TRACEPROBE_TYPE_INT:
		return number_put_signed(at, arg->value.i);
	case TRACEPROBE_TYPE_UINT:
		return number_put_unsigned(at, arg->value.u);
	case TRACEPROBE_TYPE_FLOAT:
	case TRACEPROBE_TYPE_DOUBLE:
		return number_put_real(at, arg->value.d, arg->type == TRACEPROBE_TYPE_FLOAT);
	case TRACEPROBE_TYPE_POINTER:
		return number_put_hex(at, arg->value.u);
	case TRACEPROBE_TYPE_STRING:
	case TRACEPROBE_TYPE_JSON:
		return PUT(put_plain(PUT(at, "\""), arg->value.text), "\"");
	case TRACEPROBE_TYPE_CUT_STRING:
		return PUT(escape_put_cut(PUT(at, "\""), arg->value.text, ESCAPE_TERMINAL), "\"");
	case TRACEPROBE_TYPE_UNREADABLE:
		return PUT(at, UNREADABLE_TEXT);
	default:
		return json_put_value(at, arg);
	}
}

static char *put_stack(char *at, const struct traceprobe_text *frames, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		at = put_plain(i ? PUT(at, " < ") : PUT(at, " from "), frames[i]);
	return at;
}

/* What follows the name and comes before the arguments. */
static char *put_details(char *at, const struct traceprobe_event *event)
{
	if (content_has_duration(event))
		at = put_duration(PUT(at, " "), event->duration_ns);
	if (event->flags & TRACEPROBE_EVENT_UNFINISHED)
		at = PUT(at, " (" UNFINISHED_KEY ")");
	if (content_has_id(event))
		at = number_put_hex(PUT(at, " #"), event->id);
	if (content_has_cpu(event))
		at = number_put_signed(PUT(at, " cpu="), event->cpu);
	if (event->kind == TRACEPROBE_EVENT_THREAD_STATE && event->waker_tid)
		at = number_put_signed(PUT(at, " waker_tid="), event->waker_tid);
	if (event->kind == TRACEPROBE_EVENT_SAMPLE && event->frame_count) {
		/* A stack that begins in the kernel is named for a later frame, and shown whole. */
		bool is_first = text_equal(content_name(event), event->frames[0]);

		at = put_stack(at, event->frames + is_first, event->frame_count - is_first);
	}
	return at;
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct stream_sink *text = SINK_OWNER(sink, struct stream_sink);
	struct stream *stream = &text->stream;
	uint64_t origin_ns = stream->summary->origin_ns;
	char *at = stream_sink_reserve(text, &event, DETAIL_IDS | DETAIL_TRACK | DETAIL_WAKER, 0);

	if (!at || event->kind == TRACEPROBE_EVENT_RENAME)
		return;
	at = put_seconds(at, event->time_ns > origin_ns ? event->time_ns - origin_ns : 0);
	at = put_plain(PUT(at, " "), event->thread->name);
	at = number_put_signed(PUT(at, "["), event->thread->pid);
	at = number_put_signed(PUT(at, "/"), event->thread->tid);
	at = put_text(PUT(at, "] "), text_of(content_kind_name(event->kind)));
	at = put_plain(PUT(at, " "), event->category);
	at = put_details(put_plain(PUT(at, ":"), content_name(event)), event);
	for (uint32_t i = 0; i < event->arg_count; i++) {
		at = put_plain(PUT(at, " "), event->args[i].key);
		at = put_value(PUT(at, "="), &event->args[i]);
	}
	if (event->kind == TRACEPROBE_EVENT_WAIT) {
		at = put_stack(at, event->frames, event->frame_count);
		if (event->waker_frame_count)
			at = put_stack(PUT(at, "; woken"), event->waker_frames,
				       event->waker_frame_count);
	}
	stream_commit(stream, PUT(at, "\n"), event->hits);
}

struct sink *text_sink_open(struct destination *destination, const struct trace_summary *summary,
			    struct traceprobe_error *error)
{
	struct stream_sink *text =
		stream_sink_open(sizeof(*text), destination, summary, NULL, error);

	if (!text)
		return NULL;
	text->sink.event = take_event;
	text->sink.close = stream_sink_close;
	return &text->sink;
}
