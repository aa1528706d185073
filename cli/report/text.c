/* The report's tables, in the order in which they are printed. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/grid.h"
#include "report/print.h"

#define HISTOGRAM_STEPS 10
#define FEWEST_ROWS 25
/* Percentiles are good to 1%, and runs differ by more than that. */
#define NOTABLE_RATIO 1.05
#define NOTABLE_TAIL 10

static struct grid_row row_of(const struct title *title, bool is_async)
{
	return (struct grid_row){ .category = title->category,
				  .name = title->name,
				  .tag = is_async ? " (async)" : NULL };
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

static struct grid_row span_row(const struct span_name *name)
{
	struct grid_row row = row_of(&name->title, false);

	row.cells[0] = word_of_count(name->durations.count);
	row.cells[1] = word_of_duration(name->durations.total);
	row.cells[2] = name->is_async ? (struct word){ "async" } : word_of_duration(name->self_ns);
	row.cells[3] = word_of_duration(name->p50_ns);
	row.cells[4] = word_of_duration(name->p99_ns);
	row.cells[5] = word_of_duration(name->durations.max);
	row.cells[6] = draw_histogram(&name->durations);
	row.styles[2] = name->is_async ? DIM : PLAIN;
	row.styles[4] = name->p99_ns / NOTABLE_TAIL > name->p50_ns ? YELLOW : PLAIN;
	row.styles[5] = name->durations.max / NOTABLE_TAIL > name->p50_ns ? YELLOW : PLAIN;
	row.styles[6] = CYAN;
	return row;
}

static void print_spans(const struct report *report, size_t row_limit, struct screen *screen)
{
	struct span_name **names = order_span_names(report->tally, report->sort);
	struct grid finished = { .title = "Spans",
				 .columns = { { "count", 0 },
					      { "total", 1 },
					      { "self", 3 },
					      { "p50", 2 },
					      { "p99", 0 },
					      { "max", 0 },
					      { "min … max", 4 } },
				 .row_limit = row_limit };
	struct grid unfinished = { .title = "Unfinished spans",
				   .columns = { { "count", 0 }, { "longest, at least", 0 } },
				   .row_limit = row_limit };

	for (struct span_name **name = names; *name; name++) {
		struct grid_row row = span_row(*name);

		if ((*name)->durations.count)
			grid_add(&finished, &row);
		row = row_of(&(*name)->title, (*name)->is_async);
		row.cells[0] = word_of_count((*name)->unfinished);
		row.cells[1] = word_of_duration((*name)->longest_unfinished_ns);
		if ((*name)->unfinished)
			grid_add(&unfinished, &row);
	}
	grid_print(&finished, screen);
	grid_print(&unfinished, screen);
	free(names);
}

static void print_functions(const struct report *report, struct screen *screen)
{
	struct function **functions = order_functions(report->tally);
	struct grid grid = { .title = "Hottest functions",
			     .columns = { { "samples", 0 }, { "self", 0 }, { "with callees", 1 } },
			     .row_limit = report->top };

	for (struct function **function = functions; *function && (*function)->self; function++) {
		struct grid_row row = { .category = "", .name = (*function)->name };

		row.cells[0] = word_of_count((*function)->self);
		row.cells[1] = word_of_share((*function)->self, report->tally->samples);
		row.cells[2] = word_of_share((*function)->total, report->tally->samples);
		grid_add(&grid, &row);
	}
	grid_print(&grid, screen);
	free(functions);
}

static void print_counters(const struct tally *tally, size_t row_limit, struct screen *screen)
{
	void **counters = order_by_title(&tally->counters);
	struct grid grid = {
		.title = "Counters",
		.columns = { { "values", 1 }, { "min", 0 }, { "max", 0 }, { "last", 2 } },
		.row_limit = row_limit
	};

	for (void **each = counters; *each; each++) {
		const struct counter *counter = *each;
		struct grid_row row = row_of(&counter->title, false);

		row.cells[0] = word_of_count(counter->count);
		row.cells[1] = word_of_value(&counter->min);
		row.cells[2] = word_of_value(&counter->max);
		row.cells[3] = word_of_value(&counter->last);
		grid_add(&grid, &row);
	}
	grid_print(&grid, screen);
	free(counters);
}

static void print_instants(const struct tally *tally, size_t row_limit, struct screen *screen)
{
	void **instants = order_by_title(&tally->instants);
	struct grid grid = { .title = "Instants",
			     .columns = { { "count", 0 }, { "first at", 1 } },
			     .row_limit = row_limit };

	for (void **each = instants; *each; each++) {
		const struct mark *instant = *each;
		struct grid_row row = row_of(&instant->title, false);

		row.cells[0] = word_of_count(instant->count);
		row.cells[1] = word_of_moment(instant->first_ns - tally->status.origin_ns);
		grid_add(&grid, &row);
	}
	grid_print(&grid, screen);
	free(instants);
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
	const struct span_name *before = change->before, *after = change->after;
	struct grid_row row = row_of(&change->either->title, change->either->is_async);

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
	struct change *changes = order_changes(report->baseline, report->tally, report->sort);
	struct grid grid = { .title = "Before → after",
			     .columns = { { "count", 4 },
					  { "p50", 2 },
					  { "Δp50", 0 },
					  { "p99", 3 },
					  { "Δp99", 0 },
					  { "time added", 1 } },
			     .row_limit = row_limit };

	for (const struct change *change = changes; change->either; change++) {
		struct grid_row row = change_row(change);

		grid_add(&grid, &row);
	}
	grid_print(&grid, screen);
	free(changes);
}

void report_print_text(const struct report *report)
{
	struct screen screen = screen_open();
	size_t row_limit = screen.width == SIZE_MAX ? SIZE_MAX : MAX(report->top, FEWEST_ROWS);

	if (report->baseline) {
		report_print_heading(report->baseline, &screen);
		report_print_heading(report->tally, &screen);
		print_changes(report, row_limit, &screen);
		return;
	}
	report_print_heading(report->tally, &screen);
	print_spans(report, row_limit, &screen);
	report_print_slowest(report->tally, &screen);
	print_functions(report, &screen);
	print_counters(report->tally, row_limit, &screen);
	print_instants(report->tally, row_limit, &screen);
}
