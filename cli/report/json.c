/* The report for programs. docs/report.md lists the fields. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "must.h"
#include "quote.h"
#include "report/print.h"

/* As in a trace, an integer that JavaScript would round is a string. */
#define EXACT_LIMIT (INT64_C(1) << 53)

static void set(json_t *object, const char *key, json_t *value)
{
	must_have(json_object_set_new(object, key, value) ? NULL : object);
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
	set(object, key, json_integer((json_int_t)MIN(count, INT64_MAX)));
}

static json_t *add_list(json_t *object, const char *key)
{
	json_t *list = json_array();

	set(object, key, list);
	return list;
}

static json_t *add_item(json_t *list)
{
	json_t *item = json_object();

	return must_have(json_array_append_new(list, item) ? NULL : item);
}

static json_t *add_titled(json_t *list, const struct title *title)
{
	json_t *item = add_item(list);

	set(item, "category", quote_for_json(title->category));
	set(item, "name", quote_for_json(title->name));
	return item;
}

static json_t *add_span_name(json_t *list, const struct span_name *name)
{
	json_t *item = add_titled(list, &name->title);

	set(item, "async", json_boolean(name->is_async));
	return item;
}

static json_t *json_of_cut_string(const char *text)
{
	char *marked = must_format("%s…", text);
	json_t *string = quote_for_json(marked);

	free(marked);
	return string;
}

/* As in a trace, a float has the fewest digits that give it back: 0.1, not 0.10000000149. */
static json_t *json_of_real(const struct traceprobe_arg *arg)
{
	double value = arg->value.d;
	char text[32];

	if (!isfinite(value))
		return json_string(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
	for (int digits = 1; arg->type == TRACEPROBE_TYPE_FLOAT && digits <= FLT_DECIMAL_DIG;
	     digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtof(text, NULL) == value)
			return json_real(strtod(text, NULL));
	}
	return json_real(value);
}

static json_t *json_of_value(const struct traceprobe_arg *arg)
{
	switch (arg->type) {
	case TRACEPROBE_TYPE_INT:
		if (arg->value.i >= -EXACT_LIMIT && arg->value.i <= EXACT_LIMIT)
			return json_integer(arg->value.i);
		break;
	case TRACEPROBE_TYPE_UINT:
		if (arg->value.u <= EXACT_LIMIT)
			return json_integer(arg->value.i);
		break;
	case TRACEPROBE_TYPE_FLOAT:
	case TRACEPROBE_TYPE_DOUBLE:
		return json_of_real(arg);
	case TRACEPROBE_TYPE_BOOL:
		return json_boolean(arg->value.u);
	case TRACEPROBE_TYPE_NULL:
		return json_null();
	case TRACEPROBE_TYPE_STRING:
		return quote_for_json(arg->value.text.data);
	case TRACEPROBE_TYPE_CUT_STRING:
		return json_of_cut_string(arg->value.text.data);
	case TRACEPROBE_TYPE_JSON:
		return json_loads(arg->value.text.data, JSON_ALLOW_NUL, NULL)
			       ?: quote_for_json(arg->value.text.data);
	default:
		break;
	}
	return json_string(word_of_value(arg).text);
}

static void set_args(json_t *item, const struct traceprobe_arg *args, size_t count)
{
	json_t *object = json_object();

	set(item, "args", object);
	for (size_t i = 0; i < count; i++) {
		json_t *key = quote_for_json(args[i].key.data);

		set(object, json_string_value(key), json_of_value(&args[i]));
		json_decref(key);
	}
}

static void set_figures(json_t *item, const struct span_name *name)
{
	set_count(item, "count", name->durations.count);
	set_count(item, "total_ns", name->durations.total);
	set_count(item, "self_ns", name->self_ns);
	set_count(item, "min_ns", name->durations.min);
	set_count(item, "p50_ns", name->p50_ns);
	set_count(item, "p99_ns", name->p99_ns);
	set_count(item, "max_ns", name->durations.max);
}

static void set_spans(json_t *root, const struct tally *tally, enum sort_key sort)
{
	struct span_name **names = order_span_names(tally, sort);
	json_t *spans = add_list(root, "spans"), *unfinished = add_list(root, "unfinished");

	for (struct span_name **name = names; *name; name++) {
		if ((*name)->durations.count)
			set_figures(add_span_name(spans, *name), *name);
		if ((*name)->unfinished) {
			json_t *item = add_span_name(unfinished, *name);

			set_count(item, "count", (*name)->unfinished);
			set_count(item, "at_least_ns", (*name)->longest_unfinished_ns);
		}
	}
	free(names);
}

static void set_causes(json_t *list, const struct table *table, bool are_calls)
{
	struct cause **causes = slowest_causes(table);

	for (struct cause **cause = causes; *cause; cause++) {
		json_t *item = add_item(list);

		set(item, "name", quote_for_json((*cause)->name));
		set_count(item, are_calls ? "count" : "samples", (*cause)->count);
		if (are_calls) {
			set_count(item, "total_ns", (*cause)->total_ns);
			set_count(item, "asleep_ns", (*cause)->asleep_ns);
		}
	}
	free(causes);
}

static void add_slow_span(json_t *list, const struct slow_span *slow, uint64_t origin_ns)
{
	static const char *const keys[THREAD_STATES] = { "running_ns", "runnable_ns", "sleeping_ns",
							 "blocked_ns" };
	json_t *item = add_span_name(list, slow->name);
	bool has_states = false;

	set_count(item, "time_ns", slow->begin_ns - origin_ns);
	set_count(item, "duration_ns", slow->duration_ns);
	set(item, "pid", json_integer(slow->thread->pid));
	set(item, "tid", json_integer(slow->thread->tid));
	set(item, "thread", quote_for_json(slow->thread->name));
	set_args(item, slow->args, slow->arg_count);
	for (size_t i = 0; i < THREAD_STATES; i++)
		has_states |= slow->state_ns[i] != 0;
	for (size_t i = 0; has_states && i < THREAD_STATES; i++)
		set_count(item, keys[i], slow->state_ns[i]);
	set_causes(add_list(item, "syscalls"), &slow->calls, true);
	set_causes(add_list(item, "functions"), &slow->functions, false);
}

static void set_functions(json_t *list, const struct tally *tally)
{
	struct function **functions = order_functions(tally);

	for (struct function **function = functions; *function; function++) {
		json_t *item = add_item(list);

		set(item, "name", quote_for_json((*function)->name));
		set_count(item, "samples", (*function)->self);
		set_count(item, "samples_with_callees", (*function)->total);
	}
	free(functions);
}

static void set_counters(json_t *list, const struct tally *tally)
{
	void **counters = order_by_title(&tally->counters);

	for (void **each = counters; *each; each++) {
		const struct counter *counter = *each;
		json_t *item = add_titled(list, &counter->title);

		set_count(item, "count", counter->count);
		set(item, "min", json_of_value(&counter->min));
		set(item, "max", json_of_value(&counter->max));
		set(item, "last", json_of_value(&counter->last));
	}
	free(counters);
}

static void set_marks(json_t *list, const struct table *table, uint64_t origin_ns)
{
	void **marks = order_by_title(table);

	for (void **each = marks; *each; each++) {
		const struct mark *mark = *each;
		json_t *item = add_titled(list, &mark->title);

		set_count(item, "count", mark->count);
		set_count(item, "first_ns", mark->first_ns - origin_ns);
		if (mark->args)
			set_args(item, mark->args, mark->arg_count);
	}
	free(marks);
}

static json_t *json_of_totals(const struct tally *tally)
{
	const struct traceprobe_trace_status *status = &tally->status;
	json_t *root = must_have(json_object());

	set_count(root, "lost", status->lost);
	set_count(root, "events", status->events);
	set_count(root, "duration_ns", tally->last_ns - tally->first_ns);
	set_count(root, "uncertain_gaps", status->uncertain_gaps);
	set_count(root, "unmatched_ends", status->unmatched_ends);
	set_count(root, "non_finite", status->non_finite);
	set_count(root, "unknown_events", status->unknown_events);
	set_count(root, "min_duration_ns", status->min_duration_ns);
	set_count(root, "sample", status->sample);
	set_marks(add_list(root, "notices"), &tally->notices, status->origin_ns);
	return root;
}

static void set_side(json_t *item, const char *key, const struct span_name *name)
{
	json_t *side = name ? json_object() : json_null();

	set(item, key, side);
	if (name)
		set_figures(side, name);
}

static void set_changes(json_t *list, const struct report *report)
{
	struct change *changes = order_changes(report->baseline, report->tally, report->sort);

	for (const struct change *change = changes; change->either; change++) {
		json_t *item = add_span_name(list, change->either);

		set(item, "added_ns", json_integer(llround(change->added_ns)));
		set_side(item, "before", change->before);
		set_side(item, "after", change->after);
	}
	free(changes);
}

void report_print_json(const struct report *report)
{
	const struct tally *tally = report->tally;
	json_t *root = json_of_totals(tally), *slowest;

	set_spans(root, tally, report->sort == SORT_CHANGE ? SORT_TOTAL : report->sort);
	slowest = add_list(root, "slowest");
	for (size_t i = 0; i < tally->slow_count; i++)
		add_slow_span(slowest, &tally->slowest[i], tally->status.origin_ns);
	set_functions(add_list(root, "functions"), tally);
	set_counters(add_list(root, "counters"), tally);
	set_marks(add_list(root, "instants"), &tally->instants, tally->status.origin_ns);
	if (report->baseline) {
		set(root, "baseline", json_of_totals(report->baseline));
		set_changes(add_list(root, "changes"), report);
	}
	json_dumpf(root, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(root);
}
