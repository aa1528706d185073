#include "output_rig.h"

#include "decode/notice.h"
#include "support/text.h"

static const struct traceprobe_thread thread = {
	RIG_PID, 42, 1, { "worker", 6 }, .process_name = { "server", 6 }
};

static struct traceprobe_event make_event(enum traceprobe_event_kind kind, const char *name,
					  uint64_t time_ns)
{
	return (struct traceprobe_event){ .kind = kind,
					  .time_ns = time_ns,
					  .category = TEXT("app"),
					  .name = text_of(name),
					  .thread = &thread,
					  .hits = 1 };
}

static void peek_open_spans(void *context, struct sink *sink)
{
	const struct rig *rig = context;
	struct traceprobe_event event =
		make_event(TRACEPROBE_EVENT_SPAN, "held", rig->held_since_ns);

	event.flags = TRACEPROBE_EVENT_UNFINISHED;
	event.duration_ns = rig->now_ns + 100 - event.time_ns;
	if (rig->held_since_ns)
		sink->event(sink, &event);
}

bool rig_open(struct rig *rig, const struct traceprobe_output_options *options)
{
	struct output_host host = { .pid = RIG_PID,
				    .account = rig->account,
				    .peek_open_spans = peek_open_spans,
				    .context = rig };

	rig->output = output_open(options, &host, &rig->error);
	return rig->output;
}

void rig_start(struct rig *rig)
{
	cr_assert(rig->output, "%s", rig->error.message);
	rig->now_ns = NS_PER_S;
	rig->summary = (struct trace_summary){ .origin_ns = rig->now_ns,
					       .origin_wall_ns = 1,
					       .host = "host" };
	output_start(rig->output, &rig->summary);
}

static void deliver(struct rig *rig, const struct traceprobe_event *event)
{
	struct sink *sink = output_sink(rig->output);

	rig->summary.events += event->hits;
	rig->now_ns = event->time_ns + event->duration_ns;
	sink->event(sink, event);
}

void rig_emit(struct rig *rig, enum traceprobe_event_kind kind, const char *name,
	      uint64_t duration_ns)
{
	struct traceprobe_arg arg = { TEXT("i"), TRACEPROBE_TYPE_INT, { .i = rig->ticks++ } };
	struct traceprobe_event event = make_event(kind, name, rig->now_ns + 1000);

	event.duration_ns = duration_ns;
	event.hits += kind == TRACEPROBE_EVENT_SPAN;
	event.id = 1;
	event.args = &arg;
	event.arg_count = 1;
	deliver(rig, &event);
}

void rig_tick(struct rig *rig, int count)
{
	while (count--)
		rig_emit(rig, TRACEPROBE_EVENT_INSTANT, "tick", 0);
}

static void notify(struct rig *rig, enum traceprobe_notice notice, const char *key, uint64_t value)
{
	struct traceprobe_arg arg = { text_of(key), TRACEPROBE_TYPE_UINT, { .u = value } };
	struct traceprobe_event event = notice_event(notice, &thread, rig->now_ns + 1000);

	event.args = &arg;
	event.arg_count = 1;
	deliver(rig, &event);
}

void rig_lose(struct rig *rig, uint64_t count)
{
	rig->summary.lost += count;
	notify(rig, TRACEPROBE_NOTICE_LOST, "events", count);
}

void rig_crash(struct rig *rig)
{
	notify(rig, TRACEPROBE_NOTICE_CRASHED, "signal", SIGSEGV);
}

void rig_pass(struct rig *rig, uint64_t milliseconds)
{
	rig->now_ns += milliseconds * NS_PER_MS;
	output_advance(rig->output, rig->now_ns);
}

struct traceprobe_output_status rig_finish(struct rig *rig)
{
	struct traceprobe_output_status status;

	rig->held_since_ns = 0;
	output_finish(rig->output);
	output_status(rig->output, &status);
	rig->error = status.error ? *status.error : (struct traceprobe_error){ 0 };
	output_free(rig->output);
	return (struct traceprobe_output_status){ .parts = status.parts,
						  .events = status.events,
						  .lost = status.lost };
}
