#include "top/layout.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "clock.h"
#include "must.h"
#include "report/screen.h"
#include "support/cleanup.h"

#define CELL " %9s"
#define CELL_WIDTH 10
#define LEAST_NAME_WIDTH 12
#define USUAL_NAME_WIDTH 24
#define PRINTED_SLOWEST 5
#define HISTOGRAM_STEPS 12
#define HISTOGRAM_MARGIN 25
#define LARGE_BACKLOG (16 << 20)

const struct layout_column layout_columns[LAYOUT_COLUMNS] = {
	{ "name", SORT_NAME }, { "rate", SORT_COUNT }, { "p50", SORT_P50 },
	{ "p99", SORT_P99 },   { "max", SORT_MAX },    { "self", SORT_SELF },
};

/* The rows of a table that pass the filter. */
struct listing {
	struct entry {
		char *label;
		const void *row;
	} * items;
	size_t count;
};

struct layout {
	struct sheet *sheet;
	const struct snapshot *snapshot;
	struct choices *choices;
	struct listing spans, slowest, counters, instants;
	size_t width, height, name_width;
};

static void append_args(char **text, struct arguments args)
{
	for (uint32_t i = 0; i < args.count; i++) {
		AUTO_FREE char *value = screen_show_value(&args.items[i]), *before = *text;

		*text = must_format("%s %s=%s", before, args.items[i].key.data, value);
	}
}

static char *label_of(const struct title *title)
{
	char *label = must_format("%s%s%s%s", title->category, *title->category ? " " : "",
				  title->name, title->is_async ? " (async)" : "");

	for (uint32_t i = 0; i < title->by.count; i++)
		if (title->by.items[i].type != TRACEPROBE_TYPE_NULL)
			append_args(&label, (struct arguments){ &title->by.items[i], 1 });
	return label;
}

static void listing_offer(struct layout *layout, struct listing *listing, const struct title *title,
			  const void *row)
{
	AUTO_FREE char *label = label_of(title);

	if (!strcasestr(label, layout->choices->filter))
		return;
	layout->name_width = MAX(layout->name_width, screen_measure(label));
	listing->items = must_grow(listing->items, listing->count, sizeof(*listing->items));
	listing->items[listing->count++] = (struct entry){ TAKE(label, NULL), row };
}

static void listing_free(struct listing *listing)
{
	ARRAY_EACH(entry, *listing)
		free(entry->label);
	free(listing->items);
}

static struct word rate_of(const struct layout *layout, uint64_t count)
{
	double rate = (double)count * NS_PER_S / (double)layout->snapshot->length_ns;
	struct word word = word_of_count((uint64_t)llround(rate));

	if (rate >= 1e7)
		snprintf(word.text, sizeof(word.text), "%.1fM", rate / 1e6);
	else if (count && rate < 10)
		snprintf(word.text, sizeof(word.text), "%.*f", rate < 0.1 ? 2 : 1, rate);
	return word;
}

static void draw_heading(const struct layout *layout)
{
	const struct snapshot *snapshot = layout->snapshot;
	size_t notices = 0;

	sheet_add(layout->sheet, LINE_TITLE,
		  "%slast %.1fs: %s events/s, %s lost | in all: %s events, %s lost | %zu process%s",
		  layout->choices->is_paused ? "PAUSED | " : "",
		  (double)snapshot->length_ns / NS_PER_S, rate_of(layout, snapshot->events).text,
		  word_of_count(snapshot->lost).text, word_of_count(snapshot->all_events).text,
		  word_of_count(snapshot->all_lost).text, snapshot->process_count,
		  snapshot->process_count == 1 ? "" : "es");
	if (snapshot->lost)
		sheet_add(layout->sheet, LINE_WARNING,
			  "! %s of events were lost, so rates are too low: raise --buffer-size",
			  word_of_share(snapshot->lost, snapshot->lost + snapshot->events).text);
	if (snapshot->backlog > LARGE_BACKLOG)
		sheet_add(layout->sheet, LINE_WARNING,
			  "! %s MiB of events are not yet counted: record less, with -c",
			  word_of_count(snapshot->backlog >> 20).text);
	TABLE_EACH(const struct instant_row *, notice, snapshot->tally->notices) {
		AUTO_FREE char *text = must_format("%s", notice->title.name);

		append_args(&text, notice->args);
		if (notice->notice != TRACEPROBE_NOTICE_LOST && (!layout->height || notices++ < 2))
			sheet_add(layout->sheet, LINE_WARNING, "! %s (%s in all)", text,
				  word_of_count(notice->count).text);
	}
	if (*layout->choices->filter)
		sheet_add(layout->sheet, LINE_FAINT, "only names with \"%s\"",
			  layout->choices->filter);
}

static void draw_headings(const struct layout *layout, const char *title, size_t shown,
			  size_t count, const char *rest)
{
	AUTO_FREE char *name = shown < count ? must_format("%s (%zu of %zu)", title, shown, count)
					     : must_format("%s", title);

	sheet_add(layout->sheet, LINE_PLAIN, "%s", "");
	sheet_add_row(layout->sheet, LINE_HEADINGS, name, layout->name_width, rest);
}

static void draw_span_headings(const struct layout *layout, size_t shown, size_t count)
{
	static const char *const plain[] = { "SPANS", "RATE/s", "P50", "P99", "MAX", "SELF" };
	const char *names[LAYOUT_COLUMNS];
	size_t sort = layout->choices->sort;
	AUTO_FREE char *marked = must_format("%s%s", layout->height ? ">" : "", plain[sort]);
	AUTO_FREE char *rest = NULL;

	memcpy(names, plain, sizeof(names));
	names[sort] = marked;
	rest = must_format(CELL CELL CELL CELL CELL, names[1], names[2], names[3], names[4],
			   names[5]);
	draw_headings(layout, names[0], shown, count, rest);
}

static void draw_span(const struct layout *layout, const struct entry *entry, enum line_style style)
{
	const struct span_row *row = entry->row;
	AUTO_FREE char *rest = must_format(
		CELL CELL CELL CELL CELL, rate_of(layout, row->durations.count).text,
		word_of_duration(row->p50_ns).text, word_of_duration(row->p99_ns).text,
		word_of_duration(row->durations.max).text, word_of_duration(row->self_ns).text);

	sheet_add_row(layout->sheet, style, entry->label, layout->name_width, rest);
}

/* The index of the selected row, or the count if it has had no span lately. */
static size_t find_selected(const struct layout *layout)
{
	const char *selected = layout->choices->selected;
	size_t i = 0;

	while (selected && i < layout->spans.count &&
	       strcmp(layout->spans.items[i].label, selected) != 0)
		i++;
	return i;
}

static size_t move_selection(const struct layout *layout)
{
	struct choices *choices = layout->choices;
	size_t count = layout->spans.count, at = find_selected(layout);
	ptrdiff_t move = TAKE(choices->move, 0);

	if (!count || (at == count && choices->is_open && !move))
		return count;
	at = (size_t)MAX(MIN((ptrdiff_t)(at % count) + move, (ptrdiff_t)count - 1), 0);
	if (move || choices->is_open || choices->selected) {
		free(choices->selected);
		choices->selected = must_format("%s", layout->spans.items[at].label);
	}
	return at;
}

static void draw_spans(const struct layout *layout, size_t selected, size_t room)
{
	size_t count = layout->spans.count, shown = MIN(count, room);
	size_t *first = &layout->choices->first_shown;

	*first = MIN(MIN(*first, selected), count - shown);
	if (selected < count && selected >= *first + shown)
		*first = selected + 1 - shown;
	draw_span_headings(layout, shown, count);
	for (size_t i = *first; i < *first + shown; i++)
		draw_span(layout, &layout->spans.items[i],
			  layout->height && i == selected ? LINE_SELECTED : LINE_PLAIN);
	if (!count)
		sheet_add(layout->sheet, LINE_FAINT, "no span has ended in this time");
}

static char *describe_slow(const struct layout *layout, const void *row)
{
	const struct kept_span *span = row;
	uint64_t now_ns = layout->snapshot->taken_ns, end_ns = span->begin_ns + span->duration_ns;
	char *text = must_format(CELL " %8.1fs  %s", word_of_duration(span->duration_ns).text,
				 (double)(now_ns - MIN(end_ns, now_ns)) / NS_PER_S,
				 thread_label(&span->thread).text);

	append_args(&text, span->args);
	return text;
}

static struct word brief_value(const struct traceprobe_arg *value)
{
	struct word word = word_of_value(value);

	if (strlen(word.text) >= CELL_WIDTH &&
	    (value->type == TRACEPROBE_TYPE_FLOAT || value->type == TRACEPROBE_TYPE_DOUBLE))
		snprintf(word.text, sizeof(word.text), "%.4g", value->value.d);
	return word;
}

static char *describe_counter(const struct layout *layout, const void *row)
{
	const struct counter_row *counter = row;

	(void)layout;
	return must_format(CELL CELL CELL, brief_value(&counter->last).text,
			   brief_value(&counter->min).text, brief_value(&counter->max).text);
}

static char *describe_instant(const struct layout *layout, const void *row)
{
	return must_format(CELL, rate_of(layout, ((const struct instant_row *)row)->count).text);
}

/* A table below the spans. */
struct section {
	const char *title, *headings;
	const struct listing *listing;
	char *(*describe)(const struct layout *layout, const void *row);
	size_t shown;
};

static void draw_overview(const struct layout *layout, size_t selected)
{
	size_t height = layout->height ?: SIZE_MAX;
	size_t room = height - MIN(height, layout->sheet->count + 2);
	struct section sections[] = {
		{ "SLOWEST", "      TIME       AGO  THREAD", &layout->slowest, describe_slow,
		  layout->height ? MAX(height / 6, 1) : PRINTED_SLOWEST },
		{ "COUNTERS", "      LAST       MIN       MAX", &layout->counters, describe_counter,
		  height },
		{ "INSTANTS", "    RATE/s", &layout->instants, describe_instant, height },
	};
	/* The spans may have half of the room, and each of the others most of what is left. */
	size_t spare = room - MIN(MAX(layout->spans.count, 1), room / 2), waiting = 0;

	for (size_t i = 0; i < COUNT_OF(sections); i++)
		waiting += sections[i].listing->count > 0;
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		struct section *section = &sections[i];
		size_t share = waiting > 1 ? MAX(spare * 2 / 3, MIN(spare, 3)) : spare;

		waiting -= section->listing->count > 0;
		section->shown =
			MIN(MIN(section->shown, section->listing->count), MAX(share, 2) - 2);
		spare -= section->shown ? section->shown + 2 : 0;
		room -= section->shown ? section->shown + 2 : 0;
	}
	draw_spans(layout, selected, MAX(room, 1));
	for (const struct section *each = sections; each < sections + COUNT_OF(sections); each++) {
		if (each->shown)
			draw_headings(layout, each->title, each->shown,
				      each == sections ? 0 : each->listing->count, each->headings);
		for (size_t i = 0; i < each->shown; i++) {
			const struct entry *entry = &each->listing->items[i];
			AUTO_FREE char *rest = each->describe(layout, entry->row);

			sheet_add_row(layout->sheet, LINE_PLAIN, entry->label, layout->name_width,
				      rest);
		}
	}
}

static void draw_histogram(const struct layout *layout, const struct distribution *durations)
{
	double low = log1p((double)durations->min), high = log1p((double)durations->max);
	size_t steps = high > low ? MIN(HISTOGRAM_STEPS, MAX(layout->height / 3, 2)) : 1;
	size_t longest = MAX(layout->width, HISTOGRAM_MARGIN + 1) - HISTOGRAM_MARGIN;
	uint64_t counts[HISTOGRAM_STEPS], most = 1;

	distribution_histogram(durations, counts, steps);
	for (size_t i = 0; i < steps; i++)
		most = MAX(most, counts[i]);
	sheet_add(layout->sheet, LINE_PLAIN, "%s", "");
	sheet_add(layout->sheet, LINE_HEADINGS, CELL " %11s", "FROM", "SPANS");
	for (size_t i = 0; i < steps; i++) {
		double from_ns = expm1(low + (high - low) * (double)i / (double)steps);
		size_t length = howmany(counts[i] * longest, most);
		AUTO_FREE char *bar = must_have(calloc(length + 1, 1));

		sheet_add(layout->sheet, LINE_PLAIN, CELL " %11s  %s",
			  word_of_duration((uint64_t)llround(from_ns)).text,
			  word_of_count(counts[i]).text, (char *)memset(bar, '#', length));
	}
}

static void draw_opened(const struct layout *layout, const struct entry *entry)
{
	const struct span_row *row = entry->row;
	bool has_headings = false;

	draw_span_headings(layout, 1, layout->spans.count);
	draw_span(layout, entry, LINE_TITLE);
	if (screen_measure(entry->label) > layout->name_width)
		sheet_add(layout->sheet, LINE_PLAIN, "%s", entry->label);
	draw_histogram(layout, &row->durations);
	ARRAY_EACH(span, layout->snapshot->slowest) {
		AUTO_FREE char *text =
			span->title == &row->title ? describe_slow(layout, span) : NULL;

		if (text && !TAKE(has_headings, true)) {
			sheet_add(layout->sheet, LINE_PLAIN, "%s", "");
			sheet_add(layout->sheet, LINE_HEADINGS, "   SLOWEST       AGO  THREAD");
		}
		if (text)
			sheet_add(layout->sheet, LINE_PLAIN, "%s", text);
	}
}

static void list_rows(struct layout *layout)
{
	struct tally *tally = layout->snapshot->tally;
	const size_t figures_width = (size_t)(LAYOUT_COLUMNS - 1) * CELL_WIDTH;

	order_spans(tally, layout_columns[layout->choices->sort].key);
	TABLE_EACH(const struct span_row *, row, tally->spans)
		if (row->durations.count)
			listing_offer(layout, &layout->spans, &row->title, row);
	/* Without a filter, a request is not repeated as its children. */
	if (*layout->choices->filter) {
		ARRAY_EACH(span, layout->snapshot->slowest)
			listing_offer(layout, &layout->slowest, span->title, span);
	} else {
		ARRAY_EACH(span, tally->slowest)
			listing_offer(layout, &layout->slowest, span->title, span);
	}
	TABLE_EACH(const struct counter_row *, row, tally->counters)
		listing_offer(layout, &layout->counters, &row->title, row);
	TABLE_EACH(const struct instant_row *, row, tally->instants)
		listing_offer(layout, &layout->instants, &row->title, row);
	if (layout->height)
		layout->name_width =
			MIN(layout->name_width,
			    MAX(layout->width, figures_width + LEAST_NAME_WIDTH) - figures_width);
}

void layout_draw(struct sheet *sheet, const struct snapshot *snapshot, struct choices *choices,
		 size_t width, size_t height)
{
	struct layout layout = { sheet,		 snapshot,	   choices,
				 .width = width, .height = height, .name_width = USUAL_NAME_WIDTH };
	size_t selected;

	list_rows(&layout);
	selected = move_selection(&layout);
	draw_heading(&layout);
	if (!choices->is_open)
		draw_overview(&layout, selected);
	else if (selected < layout.spans.count)
		draw_opened(&layout, &layout.spans.items[selected]);
	else
		sheet_add(sheet, LINE_FAINT, "%s: no span has ended in this time",
			  choices->selected ?: "nothing is selected");
	listing_free(&layout.spans);
	listing_free(&layout.slowest);
	listing_free(&layout.counters);
	listing_free(&layout.instants);
}
