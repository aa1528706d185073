#include "read/chrome.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/nest.h"

static void warn_of_left_out(struct chrome *chrome)
{
	char kinds[600] = "";
	size_t used = 0;

	for (size_t phase = 0; phase < COUNT_OF(chrome->left_out); phase++) {
		const char kind[] = { 'p', 'h', ' ', '"', (char)phase, '"', 0 };
		uint64_t count = chrome->left_out[phase];

		chrome->store->summary.unknown_events += count;
		if (count && used < sizeof(kinds))
			used += (size_t)snprintf(
				kinds + used, sizeof(kinds) - used, "%s%" PRIu64 " %s%s",
				used ? ", " : "", count, phase ? "with " : "",
				phase ? kind : "with no valid \"ph\", \"ts\" or \"dur\"");
	}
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

static int import(struct chrome *chrome, struct input *input)
{
	struct store *store = chrome->store;
	int result = chrome_parse(chrome, input);
	uint64_t unmatched_ends = store->summary.unmatched_ends;

	if (result < 0)
		return result;
	if (chrome->is_cut) {
		store->summary.uncertain_gaps++;
		warnings_add(&chrome->job->warnings,
			     "%s is cut short: events read before the cut: %" PRIu64, chrome->name,
			     chrome->event_count);
	}
	warn_of_left_out(chrome);
	if (chrome->is_ours)
		chrome_restore_types(store);
	chrome_pair(store, chrome->is_ours);
	if (store->summary.unmatched_ends > unmatched_ends)
		warnings_add(&chrome->job->warnings,
			     "%s: left out ends that have no begin: %" PRIu64, chrome->name,
			     store->summary.unmatched_ends - unmatched_ends);
	result = store_nest(store, chrome->name, chrome->job);
	if (!result)
		chrome_finish_summary(chrome);
	return result;
}

struct store *chrome_read(struct input *input, const char *name, const struct job *job)
{
	struct chrome chrome = { .store = store_new(),
				 .job = job,
				 .name = name,
				 .c_locale = newlocale(LC_NUMERIC_MASK, "C", NULL) };
	int result = chrome.store && chrome.c_locale ? import(&chrome, input)
						     : error_no_memory(job->error);

	if (chrome.c_locale)
		freelocale(chrome.c_locale);
	if (!result)
		return chrome.store;
	store_free(chrome.store);
	return NULL;
}
