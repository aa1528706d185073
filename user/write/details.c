#include "write/details.h"

#include "write/bytes.h"
#include "write/json_value.h"

#define MOST_DETAILS 12

/* An argument of the program's own keeps its key. */
static void add(struct details *details, struct traceprobe_arg arg)
{
	for (uint32_t i = 0; i < details->event.arg_count; i++)
		if (text_equal(details->event.args[i].key, arg.key))
			return;
	details->args.items[details->args.count++] = arg;
}

static void add_number(struct details *details, struct traceprobe_text key, int64_t value)
{
	add(details, (struct traceprobe_arg){ key, TRACEPROBE_TYPE_INT, { .i = value } });
}

static void add_string(struct details *details, struct traceprobe_text key,
		       struct traceprobe_text text)
{
	add(details, (struct traceprobe_arg){ key, TRACEPROBE_TYPE_STRING, { .text = text } });
}

static char *add_made(struct details *details, struct traceprobe_text key,
		      enum traceprobe_type type, const char *start, char *end)
{
	add(details,
	    (struct traceprobe_arg){ key, type, { .text = { start, (size_t)(end - start) } } });
	return end;
}

static char *add_ids(struct details *details, char *at, const struct traceprobe_event *event)
{
	at = add_made(details, TEXT("trace_id"), TRACEPROBE_TYPE_STRING, at,
		      number_put_trace_id(at, event->trace_id));
	if (event->span_id)
		at = add_made(details, TEXT("span_id"), TRACEPROBE_TYPE_STRING, at,
			      number_put_span_id(at, event->span_id));
	if (event->parent_id)
		at = add_made(details, TEXT("parent_id"), TRACEPROBE_TYPE_STRING, at,
			      number_put_span_id(at, event->parent_id));
	return at;
}

static void add_stacks(struct details *details, char *at, const struct traceprobe_event *event)
{
	at = add_made(details, TEXT("stack"), TRACEPROBE_TYPE_JSON, at,
		      json_put_strings(at, event->frames, event->frame_count));
	if (event->kind == TRACEPROBE_EVENT_WAIT)
		add_made(details, TEXT("waker_stack"), TRACEPROBE_TYPE_JSON, at,
			 json_put_strings(at, event->waker_frames, event->waker_frame_count));
}

const struct traceprobe_event *details_prepend(struct details *details,
					       const struct traceprobe_event *event, unsigned which)
{
	char *at;

	if (!ARRAY_RESERVE(details->args, (size_t)event->arg_count + MOST_DETAILS) ||
	    !ARRAY_RESERVE(details->text, content_bound(event)))
		return NULL;
	details->event = *event;
	details->args.count = 0;
	at = which & DETAIL_IDS ? add_ids(details, details->text.items, event)
				: details->text.items;
	if (which & DETAIL_ID)
		add(details, (struct traceprobe_arg){
				     TEXT("id"), TRACEPROBE_TYPE_POINTER, { .u = event->id } });
	if (which & DETAIL_TRACK)
		add_string(details, TEXT("track"), event->track);
	if (which & DETAIL_CPU)
		add_number(details, TEXT("cpu"), event->cpu);
	if (which & DETAIL_WAKER) {
		add_string(details, TEXT("state"), content_state_name(event->state));
		add_number(details, TEXT("waker_tid"), event->waker_tid);
		add_number(details, TEXT("waker_pid"), event->waker_pid);
		add_string(details, TEXT("waker_name"), event->waker_name);
	}
	if (which & DETAIL_STACKS)
		add_stacks(details, at, event);
	put_bytes((char *)&details->args.items[details->args.count], event->args,
		  event->arg_count * sizeof(*event->args));
	details->event.args = details->args.items;
	details->event.arg_count += (uint32_t)details->args.count;
	details->event.flags &= ~(uint32_t)TRACEPROBE_EVENT_REGULAR;
	return &details->event;
}

void details_free(struct details *details)
{
	free(details->args.items);
	free(details->text.items);
}
