#include "route/request_stage.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "support/cleanup.h"

static void pass_on(struct sink *sink, const struct traceprobe_event *event)
{
	struct lent_sink *lent = SINK_OWNER(sink, struct lent_sink);

	lent->hits += event->hits;
	lent->next->event(lent->next, event);
}

static int leave_alone(struct sink *sink, struct traceprobe_error *error)
{
	(void)sink, (void)error;
	return 0;
}

static struct lent_sink lend(struct sink *sink)
{
	return (struct lent_sink){ { .event = pass_on, .flush = leave_alone, .close = leave_alone },
				   .next = sink };
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct request_stage *stage = SINK_OWNER(sink, struct request_stage);

	stage->hits += event->hits;
	if (stage->first)
		stage->first->event(stage->first, event);
}

static uint64_t site_meet(struct sink *sink, const struct traceprobe_text *name)
{
	struct sink *next = SINK_OWNER(sink, struct request_stage)->last.next;

	return next->site_meet(next, name);
}

static void warn_of_cut(void *context, const struct traceprobe_event *notice)
{
	struct request_stage *stage = context;

	if (!TAKE(stage->has_warned, true))
		warnings_add(
			stage->warnings,
			"more requests are open than --slow-requests can hold, so the oldest are written early; the trace has \"%.*s\" there",
			(int)notice->name.size, notice->name.data);
}

struct sink *request_stage_init(struct request_stage *stage,
				const struct traceprobe_output_options *options, bool uses_ids,
				const struct warnings *warnings, struct sink *next)
{
	for (const char *const *glob = options->redact; glob && *glob; glob++) {
		/* The list ends with one of the zeroes that are left. */
		if (!ARRAY_RESERVE(stage->globs, stage->globs.count + 2) ||
		    !(stage->globs.items[stage->globs.count++] = strdup(*glob)))
			return NULL;
	}
	if (!uses_ids && !options->slow_requests_ns && !stage->globs.count)
		return next;
	stage->options = (struct request_options){ uses_ids, options->slow_requests_ns,
						   (const char *const *)stage->globs.items,
						   warn_of_cut, stage };
	stage->warnings = warnings;
	stage->last = lend(next);
	stage->sink = (struct sink){ take_event, .site_meet = next->site_meet ? site_meet : NULL };
	return &stage->sink;
}

const struct trace_summary *request_stage_open(struct request_stage *stage,
					       const struct trace_summary *session)
{
	if (!stage->last.next)
		return session;
	stage->session = session;
	stage->passed = *session;
	stage->first = requests_open(&stage->last.sink, session, &stage->options);
	return stage->first ? &stage->passed : NULL;
}

static void count_passed(struct request_stage *stage)
{
	stage->passed = *stage->session;
	stage->passed.events -= MIN(stage->passed.events, stage->hits - stage->last.hits);
}

void request_stage_flush(struct request_stage *stage)
{
	if (!stage->first)
		return;
	stage->first->flush(stage->first, &(struct traceprobe_error){ 0 });
	count_passed(stage);
}

void request_stage_close(struct request_stage *stage)
{
	struct sink *first = TAKE(stage->first, NULL);

	if (!first)
		return;
	first->close(first, &(struct traceprobe_error){ 0 });
	count_passed(stage);
	if (stage->hits > stage->last.hits)
		warnings_add(stage->warnings,
			     "--slow-requests left out %" PRIu64
			     " events, which were in no slow or failed request",
			     stage->hits - stage->last.hits);
}

void request_stage_peek(const struct request_stage *stage,
			void (*peek)(void *context, struct sink *sink), void *context,
			struct sink *sink)
{
	struct lent_sink last = lend(sink);
	struct sink *first = requests_open(
		&last.sink, NULL, &(struct request_options){ .redact = stage->options.redact });

	if (!first)
		return;
	peek(context, first);
	first->close(first, &(struct traceprobe_error){ 0 });
}

void request_stage_free(struct request_stage *stage)
{
	ARRAY_EACH(glob, stage->globs)
		free(*glob);
	free(stage->globs.items);
}
