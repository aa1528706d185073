#include "read/selection.h"

#include <stdio.h>
#include <sys/param.h>

#include "decode/flow_repair.h"
#include "read/numbering.h"
#include "select/filter.h"
#include "support/cleanup.h"
#include "support/clock.h"

struct selection {
	struct sink sink;
	struct sink *next;
	const struct job *job;
	struct filter *filter; /* NULL keeps every category */
	struct numbering categories;
	ARRAY(bool) verdicts; /* by category */
	uint64_t origin_ns, from_ns, to_ns, last_ns;
	struct flow_repair repair; /* the start of the range */
	/* By thread and depth: the time of spans left out, which their parent inherits. */
	struct intern unclaimed;
	uint64_t hits;
	bool has_range, range_met, exhausted;
};

static bool selects_category(struct selection *selection, struct traceprobe_text category)
{
	uint32_t number;

	if (!numbering_add(&selection->categories, category.data, category.size, &number) ||
	    (number >= selection->verdicts.count &&
	     !ARRAY_PUSH(selection->verdicts,
			 filter_selects(selection->filter, category, FILTER_RECORDED)))) {
		selection->exhausted = true;
		return false;
	}
	return selection->verdicts.items[number];
}

static bool selects_time(struct selection *selection, const struct traceprobe_event *event)
{
	uint64_t begin = event->time_ns - selection->origin_ns, end = begin + event->duration_ns;
	bool inside = end >= selection->from_ns && begin <= selection->to_ns;

	selection->last_ns = MAX(selection->last_ns, end);
	selection->range_met |= inside;
	return inside;
}

static uint64_t *unclaimed_at(struct selection *selection, const struct traceprobe_event *span,
			      uint32_t depth)
{
	const uint32_t key[] = { (uint32_t)span->thread->pid, (uint32_t)span->thread->tid, depth };

	if (intern_is_full(&selection->unclaimed))
		intern_clear(&selection->unclaimed);
	return intern_get(&selection->unclaimed, INTERN_KEY(key)).record;
}

/* The span's self time as if those that were left out had never been. */
static uint64_t self_time(struct selection *selection, const struct traceprobe_event *span,
			  bool is_kept)
{
	uint64_t *inner = selection->unclaimed.entries
				  ? unclaimed_at(selection, span, span->depth + 1)
				  : NULL;
	uint64_t self_ns = MIN(span->self_ns + (inner ? TAKE(*inner, 0) : 0), span->duration_ns);
	uint64_t *own = is_kept || !span->depth ? NULL : unclaimed_at(selection, span, span->depth);

	if (own)
		*own += self_ns;
	return self_ns;
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct selection *selection = SINK_OWNER(sink, struct selection);
	bool is_kept = true;
	struct traceprobe_event span;

	if (event->kind != TRACEPROBE_EVENT_RENAME) {
		is_kept = !selection->filter || event->flags & TRACEPROBE_EVENT_NOTICE ||
			  selects_category(selection, event->category);
		is_kept &= selects_time(selection, event);
	}
	if (event->kind == TRACEPROBE_EVENT_SPAN) {
		span = *event;
		span.self_ns = self_time(selection, event, is_kept);
		event = &span;
	}
	if (!is_kept)
		return;
	selection->hits += event->hits;
	if (selection->from_ns && flow_repair_concerns(event))
		flow_repair_pass(&selection->repair, event, selection->next);
	else
		selection->next->event(selection->next, event);
}

static int flush(struct sink *sink, struct traceprobe_error *error)
{
	struct sink *next = SINK_OWNER(sink, struct selection)->next;

	return next->flush(next, error);
}

struct selection *selection_new(const struct traceprobe_trace_options *options,
				const struct job *job)
{
	struct selection *selection;

	if (options->to_ns && options->to_ns <= options->from_ns) {
		error_usage(job->error, "the window is empty: --to must be later than --from");
		return NULL;
	}
	selection = calloc(1, sizeof(*selection));
	if (!selection) {
		error_no_memory(job->error);
		return NULL;
	}
	selection->sink = (struct sink){ .event = take_event, .flush = flush };
	selection->job = job;
	selection->unclaimed.extra = sizeof(uint64_t);
	selection->from_ns = options->from_ns;
	selection->to_ns = options->to_ns ?: UINT64_MAX;
	selection->has_range = options->from_ns || options->to_ns;
	if (!options->filter)
		return selection;
	selection->filter = filter_parse(options->filter, job->error);
	if (selection->filter)
		return selection;
	free(selection);
	return NULL;
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	flow_repair_reset(&selection->repair);
	filter_free(selection->filter);
	numbering_free(&selection->categories);
	intern_clear(&selection->unclaimed);
	free(selection->verdicts.items);
	free(selection);
}

struct sink *selection_start(struct selection *selection, uint64_t origin_ns, struct sink *next)
{
	selection->next = next;
	selection->origin_ns = origin_ns;
	return selection->filter || selection->has_range ? &selection->sink : next;
}

static void warn_if_unmatched(const struct selection *selection, size_t index)
{
	struct traceprobe_text pattern = filter_pattern(selection->filter, index);
	char known[400] = "none";
	size_t used = 0;

	ARRAY_EACH(category, selection->categories.texts) {
		if (filter_pattern_matches(selection->filter, index, *category, FILTER_RECORDED))
			return;
		if (used < sizeof(known) && category->size)
			used += (size_t)snprintf(known + used, sizeof(known) - used, "%s%.*s",
						 used ? ", " : "", (int)category->size,
						 category->data);
	}
	warnings_add(&selection->job->warnings,
		     "no category in the trace matches \"%.*s\" (it has: %s%s)", (int)pattern.size,
		     pattern.data, known, used < sizeof(known) ? "" : "…");
}

int selection_finish(struct selection *selection, struct trace_summary *summary)
{
	if (selection->exhausted)
		return error_no_memory(selection->job->error);
	if (selection->filter || selection->has_range)
		summary->events = selection->hits;
	for (size_t i = 0; selection->filter && i < filter_pattern_count(selection->filter); i++)
		warn_if_unmatched(selection, i);
	if (selection->has_range && !selection->range_met)
		warnings_add(&selection->job->warnings,
			     "no event is in the window: times count from the trace's origin, and "
			     "its last event is at %.6fs",
			     (double)selection->last_ns / NS_PER_S);
	return 0;
}
