#include "report/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "must.h"
#include "report/advice.h"
#include "report/grid.h"
#include "report/heading.h"
#include "report/outliers.h"
#include "report/slowest.h"
#include "report/threads.h"
#include "report/tree.h"
#include "support/text.h"

#define HISTOGRAM_STEPS 10
#define FEWEST_ROWS 25
/* Percentiles are good to 1%, and runs differ by more than that. */
#define NOTABLE_RATIO 1.05
#define NOTABLE_TAIL 10

/* What tells rows of one name apart. With several keys, a missing value keeps its place. */
static char *tag_of(const struct title *title, const char *last)
{
	char *tag = must_format("%s", title->is_other ? " all past the limit on groups" : "");
	char *whole;

	for (const struct traceprobe_arg *value = title->by.items;
	     value && value < title->by.items + title->by.count; value++) {
		bool is_null = value->type == TRACEPROBE_TYPE_NULL;
		char *longer = must_format("%s  %s%s", tag,
					   arg_has_text(value) ? value->value.text.data
					   : is_null	       ? title->by.count > 1 ? "-" : ""
							       : word_of_value(value).text,
					   value->type == TRACEPROBE_TYPE_CUT_STRING ? "…" : "");

		free(tag);
		tag = longer;
	}
	whole = must_format("%s%s", tag, last);
	free(tag);
	return whole;
}

static struct grid_row row_of(const struct title *title)
{
	return (struct grid_row){ .category = title->category,
				  .name = title->name,
				  .tag = tag_of(title, title->is_async ? " (async)" : "") };
}

/* Heights go by the square root, so that a rare slow span still shows beside the common case. */
static struct word draw_histogram(const struct distribution *durations)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇" };
	uint64_t counts[HISTOGRAM_STEPS], tallest = 1;
	struct word word = { "" };
	char *to = word.text;

	if (durations->count < 2)
		return word;
	distribution_histogram(durations, counts, HISTOGRAM_STEPS);
	for (size_t i = 0; i < HISTOGRAM_STEPS; i++)
		tallest = MAX(tallest, counts[i]);
	for (size_t i = 0; i < HISTOGRAM_STEPS; i++)
		to = stpcpy(to, bars[(size_t)ceil(sqrt((double)counts[i] / (double)tallest) * 7)]);
	return word;
}

static struct grid_row row_of_spans(const struct span_row *spans)
{
	struct grid_row row = { spans->title.category, spans->title.name,
				.tag = tag_of(&spans->title, spans->is_idle ? " (idle)" : "") };

	row.cells[0] = word_of_count(spans->durations.count);
	row.cells[1] = word_of_duration(spans->total_ns);
	row.cells[2] =
		spans->title.is_async ? (struct word){ "async" } : word_of_duration(spans->self_ns);
	row.cells[3] = word_of_duration(spans->p50_ns);
	row.cells[4] = word_of_duration(spans->p99_ns);
	row.cells[5] = word_of_duration(spans->durations.max);
	row.cells[6] = draw_histogram(&spans->durations);
	row.styles[2] = spans->title.is_async ? DIM : PLAIN;
	row.styles[4] = spans->p99_ns / NOTABLE_TAIL > spans->p50_ns ? YELLOW : PLAIN;
	row.styles[5] = spans->durations.max / NOTABLE_TAIL > spans->p50_ns ? YELLOW : PLAIN;
	row.styles[6] = CYAN;
	return row;
}

static struct grid grid_of_spans(const struct tally *tally, const char *title, size_t row_limit)
{
	return (struct grid){ .title = title,
			      .columns = { { "count", 0 },
					   { "total", 1 },
					   { "self", 3 },
					   { "p50", 2 },
					   { "p99", 0 },
					   { "max", 0 },
					   { "min … max", 4 } },
			      .has_long_names = tally->options.by.count,
			      .row_limit = row_limit };
}

static void add_spans(struct grid *grid, const struct tally *tally, bool syscalls, bool idle)
{
	TABLE_EACH(const struct span_row *, spans, tally->spans) {
		if (spans->durations.count && (spans->source == SPAN_OF_SYSCALL) == syscalls &&
		    spans->is_idle == idle) {
			struct grid_row row = row_of_spans(spans);

			grid_add(grid, &row);
		}
	}
}

static void print_spans(const struct tally *tally, size_t row_limit, struct screen *screen)
{
	struct grid finished = grid_of_spans(tally, "Spans", row_limit);
	struct grid calls = grid_of_spans(
		tally, "System calls", row_limit == SIZE_MAX ? SIZE_MAX : tally->options.slowest);
	struct grid unfinished = { .title = "Unfinished spans",
				   .columns = { { "count", 0 }, { "longest, at least", 0 } },
				   .row_limit = row_limit };

	add_spans(&finished, tally, false, false);
	add_spans(&calls, tally, true, false);
	add_spans(&calls, tally, true, true);
	TABLE_EACH(const struct span_row *, spans, tally->spans) {
		if (spans->unfinished) {
			struct grid_row row = row_of(&spans->title);

			row.cells[0] = word_of_count(spans->unfinished);
			row.cells[1] = word_of_duration(spans->longest_unfinished_ns);
			grid_add(&unfinished, &row);
		}
	}
	grid_print(&finished, screen);
	grid_print(&calls, screen);
	grid_print(&unfinished, screen);
}

static void print_functions(const struct tally *tally, size_t row_limit, struct screen *screen)
{
	struct grid grid = { .title = "Hottest functions",
			     .columns = { { "samples", 0 }, { "self", 0 }, { "with callees", 1 } },
			     .row_limit = row_limit };

	TABLE_EACH(const struct function *, function, tally->samples.functions) {
		struct grid_row row = { .category = "", .name = function->name };

		row.cells[0] = word_of_count(function->self);
		row.cells[1] = word_of_share(function->self, tally->sample_count);
		row.cells[2] = word_of_share(function->total, tally->sample_count);
		if (function->self)
			grid_add(&grid, &row);
	}
	grid_print(&grid, screen);
}

static void print_counters(const struct tally *tally, size_t row_limit, struct screen *screen)
{
	struct grid grid = {
		.title = "Counters",
		.columns = { { "values", 1 }, { "min", 0 }, { "max", 0 }, { "last", 2 } },
		.row_limit = row_limit
	};

	TABLE_EACH(const struct counter_row *, counter, tally->counters) {
		struct grid_row row = row_of(&counter->title);

		row.cells[0] = word_of_count(counter->count);
		row.cells[1] = word_of_value(&counter->min);
		row.cells[2] = word_of_value(&counter->max);
		row.cells[3] = word_of_value(&counter->last);
		grid_add(&grid, &row);
	}
	grid_print(&grid, screen);
}

static void print_instants(const struct analysis *analysis, size_t row_limit, struct screen *screen)
{
	struct grid grid = { .title = "Instants",
			     .columns = { { "count", 0 }, { "first at", 1 } },
			     .row_limit = row_limit };

	TABLE_EACH(const struct instant_row *, instant, analysis->tally->instants) {
		struct grid_row row = row_of(&instant->title);

		row.cells[0] = word_of_count(instant->count);
		row.cells[1] = word_of_moment(instant->first_ns - analysis->status.origin_ns);
		grid_add(&grid, &row);
	}
	grid_print(&grid, screen);
}

static struct word join_words(struct word before, struct word after, int width)
{
	struct word word;

	snprintf(word.text, sizeof(word.text), "%.20s → %*.20s", before.text, width, after.text);
	return word;
}

/* Fills two cells: the two figures, and how they differ. */
static void set_change(struct grid_row *row, size_t cell, uint64_t before_ns, uint64_t after_ns)
{
	double ratio = (double)MAX(after_ns, 1) / (double)MAX(before_ns, 1);
	struct word *word = &row->cells[cell + 1];

	row->cells[cell] = join_words(word_of_duration(before_ns), word_of_duration(after_ns),
				      sizeof("1.00ms") - 1);
	if (ratio >= 10)
		snprintf(word->text, sizeof(word->text), "×%.0f", ratio);
	else
		snprintf(word->text, sizeof(word->text), "%+ld%%", lround(ratio * 100 - 100));
	row->styles[cell + 1] = ratio > NOTABLE_RATIO	    ? RED
				: ratio < 1 / NOTABLE_RATIO ? GREEN
							    : DIM;
}

static struct grid_row change_row(const struct change *change)
{
	const struct span_row *before = change->before, *after = change->after;
	struct grid_row row = row_of(&change->either->title);

	row.cells[0] = join_words(word_of_count(before ? before->durations.count : 0),
				  word_of_count(after ? after->durations.count : 0), 0);
	if (before && after) {
		set_change(&row, 1, before->p50_ns, after->p50_ns);
		set_change(&row, 3, before->p99_ns, after->p99_ns);
	} else {
		row.cells[1] = word_of_duration(change->either->p50_ns);
		row.cells[3] = word_of_duration(change->either->p99_ns);
		row.cells[2] = row.cells[4] =
			after ? (struct word){ "new" } : (struct word){ "gone" };
		row.styles[2] = row.styles[4] = MAGENTA;
	}
	snprintf(row.cells[5].text, sizeof(row.cells[5].text), "%c%.20s",
		 change->added_ns < 0 ? '-' : '+',
		 word_of_duration((uint64_t)fmin(fabs(change->added_ns), (double)INT64_MAX)).text);
	return row;
}

static void print_changes(const struct report *report, size_t row_limit, struct screen *screen)
{
	struct grid grid = { .title = "Before → after",
			     .columns = { { "count", 4 },
					  { "p50", 2 },
					  { "Δp50", 0 },
					  { "p99", 3 },
					  { "Δp99", 0 },
					  { "time added", 1 } },
			     .has_long_names = report->options.tally.by.count,
			     .row_limit = row_limit };

	for (const struct change *change = report->changes; change->either; change++) {
		struct grid_row row = change_row(change);

		grid_add(&grid, &row);
	}
	grid_print(&grid, screen);
}

void report_print_text(const struct report *report)
{
	const struct analysis *analysis = &report->trace.analysis;
	struct screen screen = screen_open();
	const struct tally *tally = analysis->tally;
	size_t top = report->options.tally.slowest;
	size_t row_limit = screen.width == SIZE_MAX ? SIZE_MAX : MAX(top, FEWEST_ROWS);

	if (report->changes)
		report_print_heading(&report->baseline, &screen);
	report_print_heading(&report->trace, &screen);
	if (report->changes)
		print_changes(report, row_limit, &screen);
	if (report->options.outliers)
		report_print_outliers(analysis, report->options.outliers, &screen);
	if (report->options.requests)
		report_print_requests(analysis, &screen);
	if (report->changes || report->options.outliers || report->options.requests)
		return;
	print_spans(tally, row_limit, &screen);
	report_print_commands(analysis, row_limit, &screen);
	report_print_slowest(analysis, &screen);
	report_print_threads(analysis, row_limit, &screen);
	report_print_syscalls(analysis, top, &screen);
	print_functions(tally, top, &screen);
	report_print_stack_advice(tally, &screen);
	print_counters(tally, row_limit, &screen);
	print_instants(analysis, row_limit, &screen);
}
