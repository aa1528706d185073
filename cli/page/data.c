#include "page/data.h"

#include <sys/param.h>

#include "must.h"
#include "page/fit.h"
#include "quote.h"
#include "report/json.h"
#include "report/json_item.h"
#include "support/cleanup.h"

#define HISTOGRAM_STEPS 32

struct frame {
	const struct stack *stack;
	uint64_t total; /* with the stacks inside it */
};

static void set_input(json_t *item, const struct input *input)
{
	const struct analysis *analysis = &input->analysis;
	uint64_t origin_ns = analysis->status.origin_ns;

	item_set(item, "label", quote_for_json(input->label));
	item_set_count(item, "thread_count", analysis->tally->threads.count);
	item_set_count(item, "end_ns", MAX(analysis->tally->last_ns, origin_ns) - origin_ns);
	item_set_count(item, "from_ns", input->from_ns);
	TABLE_EACH(const struct span_row *, row, analysis->tally->spans)
		if (row->title.is_other)
			item_set_count(item, "other_spans", row->durations.count + row->unfinished);
}

static void extend_spans(json_t *spans, const struct tally *tally)
{
	size_t index = 0;

	TABLE_EACH(const struct span_row *, row, tally->spans) {
		uint64_t counts[HISTOGRAM_STEPS];
		json_t *item, *list;

		if (!row->durations.count || index == PAGE_MOST_ITEMS)
			continue;
		item = json_array_get(spans, index++);
		item_set(item, "syscall", json_boolean(row->source == SPAN_OF_SYSCALL));
		item_set(item, "idle", json_boolean(row->is_idle));
		list = item_add_list(item, "histogram");
		distribution_histogram(&row->durations, counts, HISTOGRAM_STEPS);
		for (size_t i = 0; i < HISTOGRAM_STEPS; i++)
			must_have(json_array_append_new(list, json_integer((json_int_t)counts[i]))
					  ? NULL
					  : list);
	}
}

static int compare_frames(const void *left, const void *right)
{
	const struct frame *a = left, *b = right;

	return LARGER_FIRST(a->total, b->total) ?: LARGER_FIRST(b->stack->number, a->stack->number);
}

/* The widest first. So each comes after its parent, and the list may be cut anywhere. */
static void set_flame(json_t *root, const char *key, const struct call_tree *tree)
{
	size_t count = tree->stacks.count;
	AUTO_FREE struct frame *frames = must_have(calloc(count + 1, sizeof(*frames)));
	AUTO_FREE size_t *places = must_have(calloc(count + 1, sizeof(*places)));
	AUTO_FREE char *left_out = must_format("%s" PAGE_LEFT_OUT, key);
	json_t *list = item_add_list(root, key);
	AUTO_FREE char *total_key = must_format("%s_total", key);
	uint64_t total = 0;
	size_t shown = 0;

	for (size_t i = count; i--;) {
		const struct stack *stack = frames[i].stack = tree->stacks.items[i];

		frames[i].total += stack->weight;
		total += stack->weight;
		if (stack->outer)
			frames[stack->outer->number].total += frames[i].total;
	}
	qsort(frames, count, sizeof(*frames), compare_frames);
	for (; shown < count && frames[shown].total; shown++) {
		const struct stack *stack = frames[shown].stack;
		json_t *item = shown < PAGE_MOST_ITEMS ? item_add(list) : NULL;

		if (!item)
			continue;
		places[stack->number] = shown;
		item_set(item, "name", quote_for_json(stack->name));
		item_set_count(item, "total", frames[shown].total);
		if (stack->outer)
			item_set_count(item, "parent", places[stack->outer->number]);
		if (stack->unfinished)
			item_set(item, "unfinished", json_true());
	}
	item_set_count(root, total_key, total);
	item_set_count(root, left_out, shown - json_array_size(list));
}

json_t *page_data(const struct report *report)
{
	const struct analysis *analysis = &report->trace.analysis;
	json_t *root = report_as_json(report);

	set_input(root, &report->trace);
	if (report->changes)
		set_input(json_object_get(root, "baseline"), &report->baseline);
	extend_spans(json_object_get(root, "spans"), analysis->tally);
	set_flame(root, "span_flame", &analysis->span_stacks);
	set_flame(root, "sample_flame", &analysis->tally->samples);
	set_flame(root, "wait_flame", &analysis->tally->waits);
	return root;
}
