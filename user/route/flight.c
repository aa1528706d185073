/*
 * A window is one part. It opens with all of the history, at the moment of its cause, so that a
 * flood of later events cannot push out the earlier ones. It then takes events as they come, for a
 * short time, and closes with the spans that are still open. The history is not emptied: every
 * window has the whole run-up to its cause, even where the one before it has some of that too.
 */
#include "route/flight.h"

#include <sys/param.h>

#include "decode/notice.h"
#include "route/history.h"
#include "route/trigger.h"
#include "support/cleanup.h"
#include "support/clock.h"

#define AFTERMATH_NS (250 * NS_PER_MS)
#define AFTERMATH_SHARE 4 /* of the history's size, at most */
#define SHORTEST_HOLD_NS NS_PER_S
#define LONGEST_HOLD_NS (64 * NS_PER_S)
#define LOADING_NS (2 * NS_PER_S)
#define LONGEST_NAME 256

/* After a window, causes are skipped for a while: twice as long each time that some were. */
struct rate_limit {
	uint64_t hold_ns, until_ns;
	uint64_t skipped;
};

/* The notice that points at the event that fired a trigger. */
struct mark {
	const struct trigger *trigger; /* NULL if the window has none */
	uint64_t time_ns, skipped;
	struct traceprobe_thread thread;
	char name[LONGEST_NAME], process_name[LONGEST_NAME];
};

struct flight {
	struct sink sink;
	struct sink window_sink;
	struct parts *parts;
	struct history *history;
	size_t size;
	ARRAY(struct trigger) triggers;
	bool are_triggers_checked;
	struct rate_limit trigger_limit, crash_limit;
	bool has_news;	/* events that no window has */
	bool has_crash; /* among them, one that came as a window was closing */
	uint64_t oversized_hits, oversized_told, window_hits;

	bool in_window;
	uint64_t cutoff_ns;  /* it takes the events that begin by this time */
	size_t window_bytes; /* added to the history since it opened */
	struct mark mark;
};

static bool rate_limit_allows(struct rate_limit *limit, uint64_t now_ns)
{
	bool is_storm = limit->skipped && now_ns < limit->until_ns + limit->hold_ns;

	if (now_ns < limit->until_ns) {
		limit->skipped++;
		return false;
	}
	limit->hold_ns = is_storm ? MIN(2 * limit->hold_ns, LONGEST_HOLD_NS) : SHORTEST_HOLD_NS;
	limit->until_ns = now_ns + limit->hold_ns;
	limit->skipped = 0;
	return true;
}

static uint64_t end_of(const struct traceprobe_event *event)
{
	return event->time_ns + event->duration_ns;
}

static void write_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct flight *flight =
		(struct flight *)((char *)sink - offsetof(struct flight, window_sink));
	struct trace_summary *summary = &flight->parts->summary;
	struct mark *mark = &flight->mark;

	if (event->time_ns > flight->cutoff_ns)
		return;
	flight->window_hits += event->hits;
	if (!flight->parts->sink)
		return;
	/* No two edges on a thread may tie. */
	while (mark->trigger && event->thread->tid == mark->thread.tid &&
	       (mark->time_ns == event->time_ns || mark->time_ns == end_of(event)))
		mark->time_ns++;
	if (event->notice == TRACEPROBE_NOTICE_LOST && event->arg_count)
		summary->lost += event->args[0].value.u;
	summary->uncertain_gaps += notice_is_gap(event->notice);
	parts_event(flight->parts, event);
}

static struct traceprobe_text copy_name(char to[LONGEST_NAME], struct traceprobe_text name)
{
	name.size = MIN(name.size, LONGEST_NAME);
	if (name.size)
		memcpy(to, name.data, name.size);
	return (struct traceprobe_text){ to, name.size };
}

static void mark_set(struct mark *mark, const struct trigger *trigger,
		     const struct traceprobe_event *event, uint64_t skipped)
{
	mark->trigger = trigger;
	mark->skipped = skipped;
	mark->time_ns = end_of(event) + 1;
	mark->thread =
		*(event->kind == TRACEPROBE_EVENT_ASYNC_SPAN ? event->end_thread : event->thread);
	mark->thread.name = copy_name(mark->name, mark->thread.name);
	mark->thread.process_name = copy_name(mark->process_name, mark->thread.process_name);
}

static void write_mark(const struct mark *mark, struct parts *parts)
{
	const struct traceprobe_arg args[] = {
		{ TEXT("trigger"),
		  TRACEPROBE_TYPE_STRING,
		  { .text = text_of(mark->trigger->text) } },
		{ TEXT("skipped"), TRACEPROBE_TYPE_UINT, { .u = mark->skipped } },
	};
	struct traceprobe_event notice =
		notice_event(TRACEPROBE_NOTICE_TRIGGER, &mark->thread, mark->time_ns);

	notice.args = args;
	notice.arg_count = COUNT_OF(args);
	parts_event(parts, &notice);
}

static void open_window(struct flight *flight, uint64_t cutoff_ns)
{
	flight->in_window = true;
	flight->sink.largest_bundle = 0;
	flight->has_news = flight->has_crash = false;
	flight->window_bytes = 0;
	flight->cutoff_ns = UINT64_MAX;
	parts_begin(flight->parts, true);
	history_replay(flight->history, &flight->window_sink);
	flight->cutoff_ns = cutoff_ns;
}

/* Never called during an event's delivery, because it asks the decoder for the open spans. */
static void close_window(struct flight *flight)
{
	const struct output_host *host = flight->parts->endpoint.host;

	if (!flight->in_window)
		return;
	host->peek_open_spans(host->context, &flight->window_sink);
	if (flight->mark.trigger && flight->parts->sink)
		write_mark(&flight->mark, flight->parts);
	flight->parts->summary.lost += flight->oversized_hits - flight->oversized_told;
	flight->oversized_told = flight->oversized_hits;
	parts_end(flight->parts);
	flight->mark.trigger = NULL;
	flight->in_window = false;
	flight->sink.largest_bundle = history_largest_bundle(flight->history);
}

static bool window_covers(const struct flight *flight, const struct traceprobe_event *event)
{
	return flight->in_window && event->time_ns <= flight->cutoff_ns;
}

static void fire(struct flight *flight, const struct trigger *trigger,
		 const struct traceprobe_event *event)
{
	uint64_t skipped = flight->trigger_limit.skipped, now_ns = parts_arrival(event);

	if (flight->in_window) {
		flight->trigger_limit.skipped += !window_covers(flight, event);
	} else if (rate_limit_allows(&flight->trigger_limit, now_ns)) {
		open_window(flight, now_ns + AFTERMATH_NS);
		mark_set(&flight->mark, trigger, event, skipped);
	}
}

static void note_crash(struct flight *flight, const struct traceprobe_event *event)
{
	if (window_covers(flight, event) ||
	    !rate_limit_allows(&flight->crash_limit, event->time_ns))
		return;
	if (flight->in_window)
		flight->has_crash = true;
	else
		open_window(flight, event->time_ns + AFTERMATH_NS);
}

static inline void keep_for_later(struct flight *flight, const struct traceprobe_event *event)
{
	flight->has_news = true;
	if (!history_add(flight->history, event))
		flight->oversized_hits += event->hits;
}

/* Apart from take_event, so that all other events are spared its frame. */
__attribute__((noinline)) static void take_notable(struct flight *flight,
						   const struct trigger *trigger,
						   const struct traceprobe_event *event)
{
	if (trigger)
		fire(flight, trigger, event);
	if (event->notice == TRACEPROBE_NOTICE_CRASHED)
		note_crash(flight, event);
	if (!window_covers(flight, event)) {
		keep_for_later(flight, event);
		return;
	}
	write_event(&flight->window_sink, event);
	flight->window_bytes += history_add(flight->history, event);
	if (flight->window_bytes > flight->size / AFTERMATH_SHARE)
		flight->cutoff_ns = MIN(flight->cutoff_ns, end_of(event));
}

static inline const struct trigger *find_trigger(const struct flight *flight,
						 const struct traceprobe_event *event)
{
	for (size_t i = 0; i < flight->triggers.count; i++)
		if (trigger_matches(&flight->triggers.items[i], event))
			return &flight->triggers.items[i];
	return NULL;
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct flight *flight = SINK_OWNER(sink, struct flight);
	const struct trigger *trigger = find_trigger(flight, event);

	if (trigger || flight->in_window || (event->flags & TRACEPROBE_EVENT_NOTICE))
		take_notable(flight, trigger, event);
	else
		keep_for_later(flight, event);
}

static void take_bundle(struct sink *sink, const struct bundle *bundle)
{
	struct flight *flight = SINK_OWNER(sink, struct flight);

	flight->has_news = true;
	history_add_bundle(flight->history, bundle);
}

static uint64_t site_meet(struct sink *sink, const struct traceprobe_text *name)
{
	uint64_t shortest = UINT64_MAX;

	ARRAY_EACH(trigger, SINK_OWNER(sink, struct flight)->triggers) {
		if (name && !text_equal(trigger->name, *name))
			continue;
		trigger->is_possible = true;
		shortest = MIN(shortest, trigger->duration_ns);
	}
	return shortest;
}

/* Once, when a command has had time to load its libraries. */
static void triggers_check(struct flight *flight)
{
	if (TAKE(flight->are_triggers_checked, true))
		return;
	ARRAY_EACH(trigger, flight->triggers)
		if (!trigger->is_possible && !notice_named(trigger->name))
			warnings_add(
				&flight->parts->endpoint.host->warnings,
				"the trigger \"%s\" names no site that is being recorded: compare it and -c with `traceprobe list`",
				trigger->text);
}

static int set_up(struct flight *flight, const char *const *triggers,
		  struct traceprobe_error *error)
{
	if (flight->size < HISTORY_MIN_SIZE)
		return error_usage(
			error,
			"a flight recorder of %zu bytes holds too little: give at least 4K, or better 64M",
			flight->size);
	for (; triggers && *triggers; triggers++) {
		if (!ARRAY_RESERVE(flight->triggers, flight->triggers.count + 1))
			return error_no_memory(error);
		if (trigger_parse(*triggers, &flight->triggers.items[flight->triggers.count++],
				  error) < 0)
			return -EINVAL;
	}
	flight->history = history_open(flight->size, error);
	if (!flight->history)
		return -ENOMEM;
	flight->sink.largest_bundle = history_largest_bundle(flight->history);
	return 0;
}

struct flight *flight_open(struct parts *parts, const struct traceprobe_output_options *options,
			   struct traceprobe_error *error)
{
	struct flight *flight = calloc(1, sizeof(*flight));

	if (!flight) {
		error_no_memory(error);
		return NULL;
	}
	flight->sink = (struct sink){ take_event, .bundle = take_bundle, .site_meet = site_meet };
	flight->window_sink.event = write_event;
	flight->parts = parts;
	flight->size = options->flight_recorder_size;
	if (set_up(flight, options->triggers, error) == 0)
		return flight;
	flight_free(flight);
	return NULL;
}

void flight_free(struct flight *flight)
{
	if (!flight)
		return;
	ARRAY_EACH(trigger, flight->triggers)
		free(trigger->text);
	free(flight->triggers.items);
	history_free(flight->history);
	free(flight);
}

struct sink *flight_sink(struct flight *flight)
{
	return &flight->sink;
}

void flight_advance(struct flight *flight, uint64_t now_ns)
{
	if (now_ns > flight->parts->session->origin_ns + LOADING_NS)
		triggers_check(flight);
	if (now_ns > flight->cutoff_ns)
		close_window(flight);
	if (flight->has_crash && !flight->in_window)
		open_window(flight, now_ns);
}

static void write_window(struct flight *flight)
{
	open_window(flight, UINT64_MAX);
	close_window(flight);
}

void flight_snapshot(struct flight *flight)
{
	bool is_covered = flight->in_window && !flight->has_news;

	close_window(flight);
	if (!is_covered)
		write_window(flight);
}

void flight_finish(struct flight *flight)
{
	triggers_check(flight);
	close_window(flight);
	if (flight->has_news || !flight->parts->count)
		write_window(flight);
}

uint64_t flight_lost(const struct flight *flight)
{
	const struct parts *parts = flight->parts;

	return flight->oversized_hits +
	       (parts->failed ? flight->window_hits - parts_counts(parts).saved : 0);
}
