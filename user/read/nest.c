/*
 * One sweep in order of beginning, outer spans first, with a stack of open spans for each thread.
 * An edge that is not after the thread's latest moves to 1 ns after it.
 *
 * Most tools round to microseconds, so an overlap below that is taken for a tie. A span that
 * overlaps another by more becomes an async span, which keeps both its times true.
 */
#include "read/nest.h"

#include <inttypes.h>
#include <sys/param.h>

#include "support/cleanup.h"
#include "support/text.h"

#define ROUNDING_NS 1000

struct open_span {
	struct entry *entry;
	int64_t end_ns; /* as recorded */
};

struct track {
	ARRAY(struct open_span) open;
	int64_t next_edge_ns;
};

static int compare_outer_first(const void *left, const void *right, void *context)
{
	const struct place *a = left, *b = right;
	const struct store *store = context;
	int order = store_compare(a, b, context);

	if (a->time_ns != b->time_ns)
		return order;
	if (a->entry->thread != b->entry->thread)
		return a->entry->thread < b->entry->thread ? -1 : 1;
	if (a->entry->duration_ns != b->entry->duration_ns)
		return a->entry->duration_ns > b->entry->duration_ns ? -1 : 1;
	return a->entry->duration_ns && store->threads.items[a->entry->thread].inner_first ? -order
											   : order;
}

static int64_t take_edge(struct track *track, int64_t time_ns)
{
	time_ns = MAX(time_ns, track->next_edge_ns);
	track->next_edge_ns = time_ns + 1;
	return time_ns;
}

static const struct open_span *innermost(const struct track *track)
{
	return track->open.count ? &track->open.items[track->open.count - 1] : NULL;
}

static void close_innermost(struct track *track)
{
	const struct open_span *span = &track->open.items[--track->open.count];

	span->entry->duration_ns = take_edge(track, span->end_ns) - span->entry->time_ns;
}

static bool comes_after(const struct entry *entry, const struct open_span *span)
{
	int64_t inside = span->end_ns - entry->time_ns, outside = entry_end(entry) - span->end_ns;

	return inside <= 0 || (inside < ROUNDING_NS && inside < outside);
}

static void make_async(struct store *store, struct entry *entry, uint64_t id)
{
	const struct traceprobe_arg mark = { TEXT("overlapping"), TRACEPROBE_TYPE_BOOL,
					     .value.u = 1 };

	entry->kind = TRACEPROBE_EVENT_ASYNC_SPAN;
	entry->flags &= ~TRACEPROBE_EVENT_REGULAR;
	entry->id = id;
	entry->end_thread = entry->thread;
	store_reopen_args(store, entry);
	store_set_arg(store, entry, store_pack_arg(store, &mark));
}

static void place_entry(struct store *store, struct track *track, struct entry *entry,
			uint64_t *overlaps)
{
	const struct open_span *outer;

	while ((outer = innermost(track)) && comes_after(entry, outer))
		close_innermost(track);
	if (entry->kind != TRACEPROBE_EVENT_SPAN) {
		entry->time_ns = take_edge(track, entry->time_ns);
	} else if (outer && entry_end(entry) - outer->end_ns >= ROUNDING_NS) {
		make_async(store, entry, UINT64_MAX - (*overlaps)++);

	} else {
		struct open_span span = { entry, entry_end(entry) };

		entry->time_ns = take_edge(track, entry->time_ns);
		store->exhausted |= !ARRAY_PUSH(track->open, span);
	}
}

int store_nest(struct store *store, const char *name, const struct job *job)
{
	AUTO_FREE struct track *tracks = calloc(store->threads.count, sizeof(*tracks));
	uint64_t overlaps = 0;

	if (!tracks || !store_sort(store, SORT_BY_BEGIN, compare_outer_first, store))
		return error_no_memory(job->error);
	for (size_t i = 0; i < store->threads.count; i++)
		tracks[i].next_edge_ns = INT64_MIN;
	ARRAY_EACH(place, store->order) {
		struct entry *entry = place->entry;

		if (entry->kind == TRACEPROBE_EVENT_SPAN ||
		    entry->kind == TRACEPROBE_EVENT_INSTANT || entry_is_flow(entry))
			place_entry(store, &tracks[entry->thread], entry, &overlaps);
	}
	for (struct track *track = tracks; track < tracks + store->threads.count; track++) {
		while (track->open.count)
			close_innermost(track);
		free(track->open.items);
	}
	if (overlaps)
		warnings_add(&job->warnings,
			     "%s: spans that partly overlap another on their thread became async "
			     "spans marked \"overlapping\": %" PRIu64,
			     name, overlaps);
	return store->exhausted ? error_no_memory(job->error) : 0;
}
