#include "read/chrome.h"

#include <inttypes.h>
#include <stdio.h>

static void warn_of_malformed(const struct chrome *chrome)
{
	char places[CHROME_PLACES * 64] = "", *at = places;

	for (size_t i = 0; i < CHROME_PLACES && i < chrome->left_out[0]; i++)
		at += sprintf(at, "%sline %" PRIu64 " (byte %" PRIu64 ")", i ? ", " : "",
			      chrome->places[i].line, chrome->places[i].offset);
	warnings_add(&chrome->job->warnings,
		     "%s: left out malformed events, which are not JSON or have no valid \"ph\", "
		     "\"ts\" or \"dur\": %" PRIu64 ", at %s%s",
		     chrome->name, chrome->left_out[0], places,
		     chrome->left_out[0] > CHROME_PLACES ? " and later" : "");
}

static void warn_of_left_out(struct chrome *chrome)
{
	char kinds[600] = "";
	size_t used = 0;

	for (size_t phase = 0; phase < COUNT_OF(chrome->left_out); phase++) {
		uint64_t count = chrome->left_out[phase];

		chrome->store->summary.unknown_events += count;
		if (phase && count && used < sizeof(kinds))
			used += (size_t)snprintf(kinds + used, sizeof(kinds) - used,
						 "%s%" PRIu64 " with ph \"%c\"", used ? ", " : "",
						 count, (char)phase);
	}
	if (chrome->left_out[0])
		warn_of_malformed(chrome);
	if (used)
		warnings_add(&chrome->job->warnings,
			     "%s: left out events that traceprobe does not model: %s", chrome->name,
			     kinds);
	chrome->store->summary.non_finite += chrome->bad_values;
	if (chrome->bad_values)
		warnings_add(&chrome->job->warnings,
			     "%s: left out counter values that are no finite number: %" PRIu64,
			     chrome->name, chrome->bad_values);
}

static void event_complete(void *context, struct unpacked *unpacked)
{
	const struct chrome *chrome = context;

	if (unpacked->event.kind == TRACEPROBE_EVENT_SAMPLE)
		chrome_complete_stack(chrome, unpacked);
	if (chrome->is_ours)
		chrome_restore_types(unpacked);
}

static int import(struct chrome *chrome)
{
	struct store *store = chrome->store;
	int result = chrome_parse(chrome);
	uint64_t unmatched_ends = store->summary.unmatched_ends;

	json_scanner_free(&chrome->scanner);
	if (result < 0)
		return result;
	if (chrome->is_cut) {
		store->summary.uncertain_gaps++;
		warnings_add(&chrome->job->warnings,
			     "%s is cut short: events read before the cut: %" PRIu64, chrome->name,
			     chrome->event_count);
	}
	warn_of_left_out(chrome);
	chrome_pair(chrome);
	if (store->summary.unmatched_ends > unmatched_ends)
		warnings_add(&chrome->job->warnings,
			     "%s: left out ends that have no begin: %" PRIu64, chrome->name,
			     store->summary.unmatched_ends - unmatched_ends);
	chrome_finish_summary(chrome);
	store->keeps_flows = chrome->is_ours;
	store->complete = event_complete;
	store->context = chrome;
	return store_check(store, chrome->job->error);
}

struct chrome *chrome_read(struct input *input, const char *name, const struct job *job)
{
	struct chrome *chrome = calloc(1, sizeof(*chrome));

	if (chrome) {
		chrome->store = store_new(name);
		chrome->job = job;
		chrome->name = name;
		chrome->c_locale = newlocale(LC_NUMERIC_MASK, "C", NULL);
		chrome->scanner.input = input;
		chrome->scanner.error = job->error;
		chrome->pids_by_tid.extra = sizeof(int32_t);
	}
	if (!chrome || !chrome->store || !chrome->c_locale)
		error_no_memory(job->error);
	else if (!import(chrome))
		return chrome;
	chrome_free(chrome);
	return NULL;
}

void chrome_free(struct chrome *chrome)
{
	if (!chrome)
		return;
	if (chrome->c_locale)
		freelocale(chrome->c_locale);
	store_free(chrome->store);
	numbering_free(&chrome->task_names);
	intern_clear(&chrome->pids_by_tid);
	numbering_free(&chrome->frame_ids);
	numbering_free(&chrome->frame_names);
	free(chrome->frames.items);
	free(chrome->profile_frames.items);
	free(chrome->profile_deltas.items);
	free(chrome);
}
