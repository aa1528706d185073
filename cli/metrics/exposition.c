#include "metrics/exposition.h"

#include <inttypes.h>

#include "clock.h"
#include "metrics/labels.h"
#include "must.h"
#include "report/word.h"
#include "support/cleanup.h"
#include "support/text.h"

#define DURATIONS "traceprobe_span_duration_seconds"
/* 1, 2.5 and 5 of each power of ten, from a microsecond to 100 seconds. */
#define BUCKETS 25

/* Rows whose labels are the same, as those of 200 and "200" are, must be one series. */
struct series {
	const char *labels;
	uint64_t count, total_ns, buckets[BUCKETS];
	const struct traceprobe_arg *last;
};

struct exposition {
	FILE *to;
	struct label_names names;
	struct arena arena;
};

static uint64_t bound_of(size_t bucket)
{
	uint64_t ns = (uint64_t[]){ 1000, 2500, 5000 }[bucket % 3];

	for (size_t decade = bucket / 3; decade; decade--)
		ns *= 10;
	return ns;
}

static struct series *find_series(struct exposition *exposition, struct table *family,
				  const struct title *title)
{
	AUTO_FREE char *labels = labels_of(title, &exposition->names);
	struct series *series =
		must_have(table_get(&exposition->arena, family, text_of(labels), sizeof(*series)));

	series->labels = series->labels ?: copy_text(&exposition->arena, text_of(labels));
	must_have(exposition->arena.exhausted ? NULL : series);
	return series;
}

static void write_heading(FILE *to, const char *name, const char *type, const char *help)
{
	fprintf(to, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_histogram(FILE *to, const struct series *series)
{
	for (size_t i = 0; i < BUCKETS; i++)
		fprintf(to, DURATIONS "_bucket{%s,le=\"%g\"} %" PRIu64 "\n", series->labels,
			(double)bound_of(i) / NS_PER_S, series->buckets[i]);
	fprintf(to, DURATIONS "_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", series->labels,
		series->count);
	fprintf(to, DURATIONS "_sum{%s} %" PRIu64 ".%09" PRIu64 "\n", series->labels,
		series->total_ns / NS_PER_S, series->total_ns % NS_PER_S);
	fprintf(to, DURATIONS "_count{%s} %" PRIu64 "\n", series->labels, series->count);
}

static void write_spans(struct exposition *exposition, const struct tally *tally)
{
	struct table family = { 0 };

	TABLE_EACH(const struct span_row *, row, tally->spans) {
		struct series *series = find_series(exposition, &family, &row->title);

		series->count += row->durations.count;
		series->total_ns += row->durations.total;
		for (size_t i = 0; i < BUCKETS; i++)
			series->buckets[i] +=
				distribution_count_up_to(&row->durations, bound_of(i));
	}
	write_heading(exposition->to, DURATIONS, "histogram", "How long finished spans lasted.");
	TABLE_EACH(const struct series *, series, family)
		write_histogram(exposition->to, series);
}

static void write_counters(struct exposition *exposition, const struct tally *tally)
{
	struct table family = { 0 };

	TABLE_EACH(const struct counter_row *, row, tally->counters)
		find_series(exposition, &family, &row->title)->last = &row->last;
	write_heading(exposition->to, "traceprobe_last_value", "gauge",
		      "The latest value of each counter of the traced program.");
	TABLE_EACH(const struct series *, series, family)
		fprintf(exposition->to, "traceprobe_last_value{%s} %s\n", series->labels,
			series->last->type == TRACEPROBE_TYPE_BOOL
				? word_of_count(series->last->value.u).text
				: word_of_value(series->last).text);
}

static void write_instants(struct exposition *exposition, const struct table *rows,
			   const char *name, const char *help)
{
	struct table family = { 0 };

	TABLE_EACH(const struct instant_row *, row, *rows)
		find_series(exposition, &family, &row->title)->count += row->count;
	write_heading(exposition->to, name, "counter", help);
	TABLE_EACH(const struct series *, series, family)
		fprintf(exposition->to, "%s{%s} %" PRIu64 "\n", name, series->labels,
			series->count);
}

static void write_single(FILE *to, const char *name, const char *type, const char *help,
			 uint64_t value)
{
	write_heading(to, name, type, help);
	fprintf(to, "%s %" PRIu64 "\n", name, value);
}

void exposition_write(FILE *to, const struct tally *tally,
		      const struct traceprobe_session_status *status)
{
	struct exposition exposition = { to, .names = label_names_of(&tally->options.by) };

	write_spans(&exposition, tally);
	write_counters(&exposition, tally);
	write_instants(&exposition, &tally->instants, "traceprobe_instants_total",
		       "How often each instant fired.");
	write_instants(&exposition, &tally->notices, "traceprobe_notices_total",
		       "Gaps, crashes and other things that traceprobe noticed.");
	write_single(to, "traceprobe_events_total", "counter", "Probe hits that were received.",
		     status->events);
	write_single(to, "traceprobe_lost_total", "counter", "Probe hits that were dropped.",
		     status->lost);
	write_single(to, "traceprobe_processes", "gauge", "Processes that are being traced.",
		     status->pid_count);
	label_names_free(&exposition.names);
	arena_free(&exposition.arena);
}
