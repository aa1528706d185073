#include "analysis/analysis.h"

#include <sys/param.h>

#include "analysis/order.h"
#include "analysis/recursion.h"
#include "analysis/span_stacks.h"
#include "support/error.h"

static void ask_of_slowest(struct analysis *analysis, struct periods *periods)
{
	struct tally *tally = analysis->tally;
	struct causes *causes = arena_alloc(&tally->arena, tally->slowest.count * sizeof(*causes));

	analysis->slow_causes = causes;
	for (size_t i = 0; causes && i < tally->slowest.count; i++) {
		struct kept_span *span = &tally->slowest.items[i];
		const struct thread_row *row = tally->threads.items[span->thread_number];

		span->thread = row->thread;
		periods_add_span(tally, periods, span, &causes[i]);
	}
}

static void study_journal(struct analysis *analysis, const struct analysis_options *options)
{
	struct tally *tally = analysis->tally;
	struct periods periods = { 0 };

	recursion_find(tally);
	if (options->span_stacks)
		span_stacks_find(tally, &analysis->span_stacks);
	if (options->outliers)
		outliers_find(tally, options->outliers, &analysis->outliers);
	span_tree_of_commands(tally, &analysis->commands);
	if (options->requests)
		span_tree_of_requests(tally, options->requests, &analysis->requests, &periods);
	if (options->requests && !analysis->requests.roots)
		analysis->requests = analysis->commands;
	if (tally->has_kernel_events)
		activity_find(tally, &analysis->activity, &periods);
	ask_of_slowest(analysis, &periods);
	causes_find(tally, &periods);
	wakers_follow(tally, &periods);
}

int analysis_read(struct analysis *analysis, const struct analysis_options *options,
		  struct traceprobe_trace_options trace, struct traceprobe_error *error)
{
	struct tally_options wanted = options->tally;
	struct tally *tally;
	int result;

	wanted.is_stored = true;
	wanted.has_args = options->requests || options->outliers;
	trace.needs_trace_ids = options->requests;
	wanted.has_details = wanted.has_args || options->span_stacks;
	trace.context = analysis->tally = tally = tally_new(&wanted);
	if (!tally)
		return error_no_memory(error);
	analysis->status.size = sizeof(analysis->status);
	result = traceprobe_trace_read(&trace, tally_take, &analysis->status, error)
			 ?: tally_settle(tally, error);
	if (result < 0)
		return result;
	tally->first_ns = MIN(tally->first_ns, tally->last_ns);
	study_journal(analysis, options);
	order_tables(tally);
	return tally_settle(tally, error);
}

void analysis_free(struct analysis *analysis)
{
	tally_free(analysis->tally);
}
