#include "report/json.h"

#include <math.h>

#include "must.h"
#include "quote.h"
#include "report/json_causes.h"
#include "report/json_item.h"
#include "report/word.h"

static void set_figures(json_t *item, const struct span_row *row)
{
	item_set_count(item, "count", row->durations.count);
	item_set_count(item, "total_ns", row->total_ns);
	item_set_count(item, "self_ns", row->self_ns);
	item_set_count(item, "min_ns", row->durations.min);
	item_set_count(item, "p50_ns", row->p50_ns);
	item_set_count(item, "p99_ns", row->p99_ns);
	item_set_count(item, "max_ns", row->durations.max);
}

static void set_spans(json_t *root, const struct tally *tally)
{
	json_t *spans = item_add_list(root, "spans"),
	       *unfinished = item_add_list(root, "unfinished");

	TABLE_EACH(const struct span_row *, row, tally->spans) {
		if (row->durations.count)
			set_figures(item_add_span_title(spans, &row->title), row);
		if (row->unfinished) {
			json_t *item = item_add_span_title(unfinished, &row->title);

			item_set_count(item, "count", row->unfinished);
			item_set_count(item, "at_least_ns", row->longest_unfinished_ns);
		}
	}
}

static json_t *add_span(json_t *list, const struct kept_span *span, uint64_t origin_ns)
{
	json_t *item = item_add_span_title(list, span->title);

	item_set_count(item, "time_ns", span->begin_ns - origin_ns);
	item_set_count(item, "duration_ns", span->duration_ns);
	item_set_thread(item, &span->thread);
	item_set_args(item, "args", span->args);
	return item;
}

static void add_node(json_t *list, const struct node *node, bool is_root, uint64_t origin_ns)
{
	const struct kept_span *span = &node->slowest;
	json_t *item = item_add_span_title(list, span->title), *children;

	item_set_count(item, "time_ns", node->begin_ns - origin_ns);
	item_set_count(item, "duration_ns", node->total_ns);
	item_set_count(item, "self_ns", node->self_ns);
	item_set_count(item, "count", node->count);
	item_set_count(item, "max_ns", span->duration_ns);
	item_set_count(item, "end_ns", node->end_ns - origin_ns);
	item_set_count(item, "unfinished", node->unfinished);
	item_set_count(item, "failed", node->failed);
	item_set(item, "critical", json_boolean(node->is_critical));
	item_set_count(item, "critical_ns", node->critical_ns);
	if (is_root) {
		item_set(item, "trace_id", json_string(word_of_trace_id(span->trace_id).text));
		item_set_count(item, "end_to_end_ns", node->reach_ns - node->begin_ns);
	}
	item_set_thread(item, &span->thread);
	item_set_args(item, "args", span->args);
	json_set_states(item, node->causes.state_ns);
	json_set_waits(item, &node->causes, origin_ns);
	if (node->more_children)
		item_set_count(item, "more_children", node->more_children);
	children = item_add_list(item, "children");
	for (const struct node *child = node->children; child; child = child->next)
		add_node(children, child, false, origin_ns);
}

static void set_tree(json_t *root, const char *key, const struct span_tree *tree,
		     uint64_t origin_ns)
{
	json_t *list = item_add_list(root, key);

	for (const struct node *node = tree->roots; node; node = node->next)
		add_node(list, node, true, origin_ns);
	if (tree->least_ns)
		item_set_count(root, "tree_min_duration_ns", tree->least_ns);
}

static void set_outliers(json_t *root, const struct report *report)
{
	static const char *const kinds[] = {
		[FINDING_VALUE] = "argument",	 [FINDING_AT_LEAST] = "argument_at_least",
		[FINDING_FUNCTION] = "function", [FINDING_SPAN] = "child",
		[FINDING_SYSCALL] = "syscall",	 [FINDING_STATE] = "state",
		[FINDING_WAIT] = "wait",
	};
	const struct analysis *analysis = &report->trace.analysis;
	const struct outliers *outliers = &analysis->outliers;
	json_t *object = json_object(), *findings;

	item_set(root, "outliers", object);
	item_set(object, "name", quote_for_json(report->options.outliers));
	item_set_count(object, "count", outliers->count);
	item_set_count(object, "slow_count", outliers->slow_count);
	item_set_count(object, "threshold_ns", outliers->least_slow_ns);
	item_set_count(object, "slow_mean_ns", (uint64_t)outliers->slow_mean_ns);
	item_set_count(object, "rest_mean_ns", (uint64_t)outliers->rest_mean_ns);
	findings = item_add_list(object, "findings");
	ARRAY_EACH(finding, outliers->findings) {
		json_t *item = item_add(findings);

		item_set(item, "kind", json_string(kinds[finding->kind]));
		item_set(item, "name",
			 quote_for_json(finding->kind == FINDING_STATE
						? json_state_name(finding->state)
						: finding->name));
		if (finding->kind <= FINDING_AT_LEAST)
			item_set(item, "value", json_of_value(&finding->value));
		if (finding->kind <= FINDING_FUNCTION) {
			item_set(item, "slow_share", json_real(finding->slow));
			item_set(item, "rest_share", json_real(finding->rest));
		} else {
			item_set_count(item, "slow_ns", (uint64_t)finding->slow);
			item_set_count(item, "rest_ns", (uint64_t)finding->rest);
		}
		if (finding->wait)
			item_set(item, "wait",
				 json_of_waits(finding->wait, analysis->status.origin_ns));
	}
}

static void set_syscalls(json_t *root, const struct syscalls *syscalls, uint64_t origin_ns)
{
	json_t *slowest = item_add_list(root, "slowest_syscalls");
	json_t *failed = item_add_list(root, "failed_syscalls");

	ARRAY_EACH(call, syscalls->slowest)
		add_span(slowest, call, origin_ns);
	TABLE_EACH(const struct failure *, failure, syscalls->failures)
		item_set_count(add_span(failed, &failure->first, origin_ns), "count",
			       failure->count);
}

static void set_activity(json_t *root, const struct analysis *analysis)
{
	json_t *threads = item_add_list(root, "threads"),
	       *stretches = item_add_list(root, "stretches");
	json_t *stuck = item_add_list(root, "stuck");
	uint64_t origin_ns = analysis->status.origin_ns;

	TABLE_EACH(const struct thread_row *, row, analysis->tally->threads) {
		if (row->last_ns) {
			json_t *item = item_add(threads);

			item_set_thread(item, &row->thread);
			json_set_states(item, row->has_states ? row->state_ns : row->wait_ns);
		}
	}
	ARRAY_EACH(stretch, analysis->activity.stretches) {
		json_t *item = item_add(stretches);

		item_set_count(item, "time_ns", stretch->begin_ns - origin_ns);
		item_set_count(item, "duration_ns", stretch->duration_ns);
		item_set_thread(item, &stretch->thread->thread);
		json_set_causes(item, &stretch->causes, origin_ns);
		json_set_stack(item, "stack", stretch->causes.hot_path);
	}
	ARRAY_EACH(wait, analysis->activity.stuck) {
		json_t *item = item_add(stuck);

		item_set_thread(item, &wait->thread);
		json_set_wait(item, wait, origin_ns);
	}
}

static void set_functions(json_t *list, const struct tally *tally)
{
	TABLE_EACH(const struct function *, function, tally->samples.functions) {
		json_t *item = item_add(list);

		item_set(item, "name", quote_for_json(function->name));
		item_set_count(item, "samples", function->self);
		item_set_count(item, "samples_with_callees", function->total);
	}
}

static void set_counters(json_t *list, const struct tally *tally)
{
	TABLE_EACH(const struct counter_row *, counter, tally->counters) {
		json_t *item = item_add_titled(list, &counter->title);

		item_set_count(item, "count", counter->count);
		item_set(item, "min", json_of_value(&counter->min));
		item_set(item, "max", json_of_value(&counter->max));
		item_set(item, "last", json_of_value(&counter->last));
	}
}

static void set_instants(json_t *list, const struct table *table, uint64_t origin_ns)
{
	TABLE_EACH(const struct instant_row *, row, *table) {
		json_t *item = item_add_titled(list, &row->title);

		item_set_count(item, "count", row->count);
		item_set_count(item, "first_ns", row->first_ns - origin_ns);
		if (row->notice || row->args.count)
			item_set_args(item, "args", row->args);
	}
}

static json_t *json_of_totals(const struct analysis *analysis)
{
	const struct tally *tally = analysis->tally;
	const struct traceprobe_trace_status *status = &analysis->status;
	json_t *root = must_have(json_object());

	item_set_count(root, "lost", status->lost);
	item_set_count(root, "events", status->events);
	item_set_count(root, "duration_ns", tally->last_ns - tally->first_ns);
	item_set_count(root, "uncertain_gaps", status->uncertain_gaps);
	item_set_count(root, "unmatched_ends", status->unmatched_ends);
	item_set_count(root, "non_finite", status->non_finite);
	item_set_count(root, "unknown_events", status->unknown_events);
	item_set_count(root, "min_duration_ns", status->min_duration_ns);
	item_set_count(root, "sample", status->sample);
	set_instants(item_add_list(root, "notices"), &tally->notices, status->origin_ns);
	return root;
}

static void set_side(json_t *item, const char *key, const struct span_row *row)
{
	json_t *side = row ? json_object() : json_null();

	item_set(item, key, side);
	if (row)
		set_figures(side, row);
}

static void set_changes(json_t *list, const struct report *report)
{
	for (const struct change *change = report->changes; change->either; change++) {
		json_t *item = item_add_span_title(list, &change->either->title);

		item_set(item, "added_ns", json_integer(llround(change->added_ns)));
		set_side(item, "before", change->before);
		set_side(item, "after", change->after);
	}
}

json_t *report_as_json(const struct report *report)
{
	const struct analysis *analysis = &report->trace.analysis;
	const struct tally *tally = analysis->tally;
	uint64_t origin_ns = analysis->status.origin_ns;
	json_t *root = json_of_totals(analysis), *slowest;

	set_spans(root, tally);
	slowest = item_add_list(root, "slowest");
	for (size_t i = 0; i < tally->slowest.count; i++)
		json_set_causes(add_span(slowest, &tally->slowest.items[i], origin_ns),
				&analysis->slow_causes[i], origin_ns);
	set_functions(item_add_list(root, "functions"), tally);
	set_counters(item_add_list(root, "counters"), tally);
	set_instants(item_add_list(root, "instants"), &tally->instants, origin_ns);
	if (report->changes) {
		item_set(root, "baseline", json_of_totals(&report->baseline.analysis));
		set_changes(item_add_list(root, "changes"), report);
	}
	if (report->options.requests)
		set_tree(root, "requests", &analysis->requests, origin_ns);
	if (report->options.outliers)
		set_outliers(root, report);
	if (analysis->commands.roots)
		set_tree(root, "commands", &analysis->commands, origin_ns);
	if (tally->has_kernel_events) {
		set_syscalls(root, &tally->syscalls, origin_ns);
		set_activity(root, analysis);
	}
	return root;
}
